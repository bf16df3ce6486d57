"""The record of audits."""
