const STEPS: Record<string, number> = {
  ArrowDown: 1,
  ArrowRight: 1,
  ArrowUp: -1,
  ArrowLeft: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

// Where a key leads from one of `length` places, if it is a key that moves.
export function stepped(event: KeyboardEvent, from: number, length: number) {
  const step = STEPS[event.key];
  if (step === undefined || event.altKey || event.ctrlKey || event.metaKey) return undefined;
  event.preventDefault();
  return Math.max(0, Math.min(from + step, length - 1));
}

// A list of buttons is one stop for Tab, and the arrows move within it.
export function rove(event: KeyboardEvent) {
  const button = event.currentTarget as HTMLElement;
  const all = [...(button.closest(".roving")?.querySelectorAll<HTMLElement>("button") ?? [])];
  const next = stepped(event, all.indexOf(button), all.length);
  if (next !== undefined) all[next]?.focus();
}
