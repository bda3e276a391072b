import { scaleLinear } from "d3-scale";
import { select as element } from "d3-selection";
import { zoom, zoomIdentity } from "d3-zoom";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Bar, Profile, RunTimeline } from "../data";
import { count, joined, tick, time } from "../format";
import { useWidth } from "../parts/chart";
import { stepped } from "../parts/keys";
import { Note, Section } from "../parts/layout";
import { type Selection, useItemSelection } from "../parts/selection";
import { hideTip, showTip } from "../parts/tip";
import { colourOf } from "./words";

const HEADING = 20;
const INK = "#11161d";

function fitted(pen: CanvasRenderingContext2D, text: string, room: number) {
  const { width } = pen.measureText(text);
  if (width <= room) return text;
  const letters = Math.floor((text.length * room) / width) - 2;
  return letters < 2 ? "" : `${text.slice(0, letters)}…`;
}

// Lanes of one track share a heading, and a lone track needs none.
function placeLanes({ lanes }: RunTimeline) {
  const headings: { y: number; text: string }[] = [];
  const hasTracks = lanes.filter((lane) => lane.depth === 0).length > 1;
  const row = lanes.length === 1 ? 44 : 24;
  let y = 0;
  const tops = lanes.map((lane, i) => {
    const before = lanes[i - 1];
    if (hasTracks && (!before || lane.depth <= before.depth || lane.track !== before.track)) {
      headings.push({ y, text: joined(lane.on_device ? "Device" : "Host", lane.track) });
      y += HEADING;
    }
    y += row;
    return y - row;
  });
  return { row, tops, headings, height: y };
}

function caption(timeline: RunTimeline, { summary }: Profile) {
  const { run, duration, calls, merged, left_out } = timeline;
  const which =
    run === null
      ? "A slow run that the recording kept"
      : summary.profiler
        ? "The median profiled run"
        : summary.runs.used === 1
          ? "The one run"
          : "The median run";
  const { total } = summary.runs;
  const place =
    run !== null && !summary.profiler && total && total > 1 ? `, run ${run + 1} of ${total}` : "";
  return [
    `${which}${place}: ${count(calls, "event")}${duration === null ? "" : ` in ${time(duration)}`}, with the profiler's cost.`,
    timeline.synthetic &&
      "Synthetic: the backend reports only how long its operators took, so they are laid end to end.",
    !timeline.whole &&
      (run === null
        ? "Some of its events were overwritten."
        : "It failed part of the way, so its later operators are missing."),
    merged > 0 && `${count(merged, "short event")} are merged with their neighbours.`,
    left_out > 0 && `There was no room for ${count(left_out, "event")} in quieter lanes.`,
    "Drag to pan; pinch, or scroll with Ctrl, to zoom.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function Timeline(props: Selection & { profile: Profile; timeline: RunTimeline }) {
  const { profile, timeline, selected } = props;
  const { bars } = timeline;
  const [ref, width] = useWidth();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [transform, setTransform] = useState(zoomIdentity);
  const owners = useMemo(() => bars.map(([, , , op]) => op), [bars]);
  const { selected: cursor, select: pick } = useItemSelection(owners, props);
  const { row, tops, headings, height } = useMemo(() => placeLanes(timeline), [timeline]);
  const length = Math.max(timeline.length, 1);
  const unzoomed = scaleLinear([0, length], [0, width]);
  const x = transform.rescaleX(unzoomed);

  const operatorOf = ([, , , op]: Bar) => profile.summary.operators[op ?? -1];
  const nameOf = (bar: Bar) => {
    const [, , , , name, calls] = bar;
    const op = operatorOf(bar);
    if (calls > 1) return count(calls, "short event");
    return timeline.names[name ?? -1] ?? (op ? op.short_label : "an operator that is not listed");
  };
  const describe = (bar: Bar) => [
    nameOf(bar),
    joined(operatorOf(bar)?.type, time(bar[1]), `at ${time(bar[0])}`),
  ];

  const behaviour = useMemo(() => {
    const FINEST = 1000;
    const corners: [[number, number], [number, number]] = [
      [0, 0],
      [width, 1],
    ];
    return (
      zoom<HTMLCanvasElement, unknown>()
        .extent(corners)
        .translateExtent(corners)
        .scaleExtent([1, Math.max(1, length / FINEST)])
        .clickDistance(4)
        // The wheel alone scrolls the page, and so does one finger.
        .filter((event) =>
          event.type === "wheel"
            ? event.ctrlKey || event.metaKey
            : event.type === "touchstart"
              ? event.touches.length > 1
              : !event.button,
        )
        .on("zoom", (event) => setTransform(event.transform))
    );
  }, [width, length]);
  useLayoutEffect(() => {
    if (canvas.current)
      element(canvas.current).call(behaviour).call(behaviour.transform, zoomIdentity);
  }, [behaviour, timeline]);
  useLayoutEffect(() => {
    const bar = bars[cursor];
    if (bar && canvas.current && (x(bar[0]) > width || x(bar[0] + bar[1]) < 0))
      behaviour.translateTo(element(canvas.current), unzoomed(bar[0]), 0);
  }, [cursor]);
  // The browser keeps a vertical swipe for scrolling, and leaves a sideways swipe to this.
  const finger = useRef<number | null>(null);
  const swipe = ({ touches }: TouchEvent) => {
    const at = touches.length === 1 ? (touches[0]?.clientX ?? null) : null;
    if (at !== null && finger.current !== null && canvas.current)
      behaviour.translateBy(element(canvas.current), (at - finger.current) / transform.k, 0);
    finger.current = at;
  };
  const scaleBy = (factor: number) => {
    const bar = bars[cursor];
    const at = bar ? x(bar[0] + bar[1] / 2) : -1;
    const about = at >= 0 && at <= width ? at : width / 2;
    if (canvas.current) behaviour.scaleBy(element(canvas.current), factor, [about, 0]);
  };

  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen || width === 0) return;
    pen.canvas.width = width * devicePixelRatio;
    pen.canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${getComputedStyle(pen.canvas).fontFamily}`;
    pen.textBaseline = "middle";
    const draw = (bar: Bar, marked: boolean) => {
      const [start, duration, lane] = bar;
      const [from, to] = [Math.max(x(start), -4), Math.min(x(start + duration), width + 4)];
      if (to < 0 || from > width) return;
      const wide = to - from > 3 ? to - from - 1 : Math.max(to - from, 0.75);
      const fill = (colour: string, rim: number) => {
        pen.fillStyle = colour;
        pen.fillRect(from - rim, y + 3 - rim, wide + 2 * rim, row - 6 + 2 * rim);
      };
      const y = tops[lane] ?? 0;
      if (marked) {
        // In two colours, so that it shows in either theme.
        fill("#fff", 3);
        fill(INK, 1.5);
      }
      fill(colourOf(operatorOf(bar)?.family), 0);
      if (wide < 28) return;
      const name = nameOf(bar);
      const type = bar[4] === null ? operatorOf(bar)?.short_type : null;
      const label =
        pen.measureText(name).width <= wide - 6 ? name : fitted(pen, type ?? name, wide - 6);
      pen.fillStyle = INK;
      pen.fillText(label, Math.max(from, 0) + 3, y + row / 2);
    };
    const isMarked = (bar: Bar, i: number) => bar[3] === selected || i === cursor;
    for (const bar of bars) draw(bar, false);
    for (const bar of bars.filter(isMarked)) draw(bar, true);
  });

  const under = ({ offsetX, offsetY }: MouseEvent) => {
    const lane = tops.findIndex((top) => offsetY >= top && offsetY < top + row);
    let [best, reach] = [-1, 3];
    for (const [i, [start, duration, own]] of bars.entries()) {
      if (own !== lane) continue;
      const distance = Math.max(x(start) - offsetX, offsetX - x(start + duration), 0);
      if (distance < reach) [best, reach] = [i, distance];
    }
    return best;
  };
  const onKey = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey) return;
    if (event.key === "+" || event.key === "=") scaleBy(2);
    if (event.key === "-") scaleBy(0.5);
    const next = stepped(event, cursor, bars.length);
    if (next !== undefined) pick(next, true);
  };

  const current = bars[cursor];
  const op = profile.summary.operators[selected];
  const failed = timeline.run !== null && !timeline.whole;
  const tools = (
    <fieldset class="switch" aria-label="Zoom">
      <button type="button" aria-label="Zoom in" onClick={() => scaleBy(2)}>
        +
      </button>
      <button type="button" aria-label="Zoom out" onClick={() => scaleBy(0.5)}>
        −
      </button>
      <button type="button" onClick={() => scaleBy(1 / transform.k)}>
        Fit
      </button>
    </fieldset>
  );
  return (
    <Section
      id="timeline"
      title={`One run${failed ? ", which failed" : ""}${timeline.synthetic ? " (synthetic)" : ""}`}
      tools={tools}
    >
      <div ref={ref} class="timeline">
        <div class="axis">
          {x.ticks(width / 120).map((at) => (
            <span key={at} style={{ left: `${x(at)}px` }}>
              {x(at) < width - 56 && tick(at)}
            </span>
          ))}
        </div>
        <div class="lanes">
          {headings.map(({ y, text }) => (
            <small key={y} style={{ top: `${y}px` }}>
              {text}
            </small>
          ))}
          <canvas
            ref={canvas}
            tabIndex={0}
            aria-label="The run's events. The arrows step through them, and plus and minus zoom."
            style={{ height: `${height}px` }}
            onClick={(event) => under(event) >= 0 && pick(under(event))}
            onPointerDown={() => {
              finger.current = null;
            }}
            onTouchMove={swipe}
            onKeyDown={onKey}
            onPointerMove={(event) => {
              const bar = bars[under(event)];
              showTip(event, bar && describe(bar));
            }}
            onPointerLeave={hideTip}
          />
        </div>
      </div>
      <p class="current" role="status">
        {current
          ? joined(...describe(current))
          : op && `${op.short_label} has no event of its own in this run.`}
      </p>
      <Note>{caption(timeline, profile)}</Note>
    </Section>
  );
}
