/** The AI SDK's cache marks. They move at every step, so they are not stored, but put back on each context. */

type Fields = Record<string, unknown>;
type Options = Record<string, Fields>;

const MARK_NAMES = ["cacheControl", "cache_control", "cachePoint"];

/** Return a message or a part without its marks. Those of the system prompt do not move, and are kept. */
export function unmarked(item: Fields): Fields {
  if (item.role === "system") return item;
  const content = Array.isArray(item.content) ? { content: item.content.map(unmarked) } : {};
  return { ...item, ...content, providerOptions: only(item, (name) => !MARK_NAMES.includes(name)) };
}

/** Put each mark of the `prompt` as far from the context's end as it was from the prompt's. */
export function withMarks(context: Fields[], prompt: Fields[]): Fields[] {
  const first = context.findIndex((message) => message.role !== "system");
  prompt.forEach((message, index) => {
    if (message.role === "system") return;
    const target = context[Math.max(first, index + context.length - prompt.length)];
    for (const item of [...(message.content as Fields[]), message]) {
      for (const [provider, marks] of Object.entries(only(item, (name) => MARK_NAMES.includes(name)) ?? {})) {
        const options = (target.providerOptions ??= {}) as Options;
        options[provider] = { ...options[provider], ...marks };
      }
    }
  });
  return context;
}

/** Return those of an item's provider options that have a wanted name, or undefined if there are none. */
function only(item: Fields, isWanted: (name: string) => boolean): Options | undefined {
  const providers = Object.entries((item.providerOptions ?? {}) as Options)
    .map(([provider, options]) => [provider, Object.entries(options).filter(([name]) => isWanted(name))] as const)
    .filter(([, options]) => options.length)
    .map(([provider, options]) => [provider, Object.fromEntries(options)]);
  return providers.length ? Object.fromEntries(providers) : undefined;
}
