const tip = document.createElement("div");
tip.className = "tip";
tip.hidden = true;
document.body.append(tip);
addEventListener("scroll", hideTip, { passive: true });

export function hideTip() {
  tip.hidden = true;
}

export function showTip(event: PointerEvent, lines: string[] | undefined) {
  tip.hidden = !lines || event.pointerType === "touch";
  if (!lines || tip.hidden) return;
  const GAP = 14;
  tip.textContent = lines.join("\n");
  const { clientWidth } = document.documentElement;
  const x = Math.max(0, Math.min(event.clientX + GAP, clientWidth - tip.offsetWidth - GAP));
  const above = event.clientY - GAP - tip.offsetHeight;
  tip.style.translate = `${x}px ${above < 0 ? event.clientY + GAP : above}px`;
}
