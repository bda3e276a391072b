import * as Plot from "@observablehq/plot";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { hideTip, showTip } from "./tip";

export function useWidth() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    setWidth(element.clientWidth);
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}

export interface Target {
  x: number;
  y?: number; // Without one, it is as near at every height.
  tip: () => string[];
  pick?: () => void;
}

interface Props {
  label: string;
  height: number;
  options: (width: number) => Plot.PlotOptions;
  targets?: Target[];
}

export function Chart({ label, height, options, targets = [] }: Props) {
  const [ref, width] = useWidth();
  useLayoutEffect(() => {
    if (width === 0) return;
    const style = { font: "inherit", overflow: "visible" };
    const plot = Plot.plot({ width, height, style, ...options(width) });
    const [x, y] = [plot.scale("x"), plot.scale("y")];
    const nearest = (event: MouseEvent) => {
      const { left, top } = plot.getBoundingClientRect();
      let [best, reach]: [Target | undefined, number] = [undefined, 24];
      for (const target of targets) {
        const distance = Math.hypot(
          left + x?.apply(target.x) - event.clientX,
          target.y === undefined ? 0 : top + y?.apply(target.y) - event.clientY,
        );
        if (distance < reach) [best, reach] = [target, distance];
      }
      return best;
    };
    plot.onpointermove = (event) => {
      const target = nearest(event);
      plot.style.cursor = target?.pick ? "pointer" : "";
      showTip(event, target?.tip());
    };
    plot.onpointerleave = hideTip;
    plot.onclick = (event) => nearest(event)?.pick?.();
    ref.current?.replaceChildren(plot);
  });
  return (
    <div ref={ref} class="chart" role="img" aria-label={label} style={{ height: `${height}px` }} />
  );
}
