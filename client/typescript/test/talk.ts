export const user = (content: string) => ({ role: "user" as const, content });
export const assistant = (content: string) => ({ role: "assistant" as const, content });

export const newId = () => `ts-${crypto.randomUUID()}`;

export function chat(rounds: number) {
  return Array.from({ length: rounds }, (_, round) => [
    user(`Please hold a room with a view of the harbour for night ${round}.`),
    assistant(`The room for night ${round} is held under reference AUR-${7000 + round}.`),
  ]).flat();
}
