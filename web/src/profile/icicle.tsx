import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Branch, Profile } from "../data";
import { count, joined, percent, share, time } from "../format";
import { useWidth } from "../parts/chart";
import { rove } from "../parts/keys";
import { Note, Section, Switch } from "../parts/layout";
import type { Selection } from "../parts/selection";
import { hideTip, showTip } from "../parts/tip";
import { colourOf, operatorTip } from "./words";

interface Cell {
  id: number;
  path: string;
  label: string;
  size: number;
  tip: string[];
  paint?: string;
  op?: number;
  parent?: Cell;
  children: Cell[];
}

const ROW = 26;
const NARROWEST = 2;
const LETTER = 7;

function treeOf(profile: Profile, branches: Branch[], onDevice: boolean) {
  const size = onDevice ? (profile.device ?? 0) : profile.whole;
  const root: Cell = {
    id: -1,
    path: "",
    label: "All",
    size,
    tip: ["All", time(size)],
    children: [],
  };
  const cells: Cell[] = [];
  for (const [id, branch] of branches.entries()) {
    const parent = cells[branch.parent ?? -1] ?? root;
    const op = "op" in branch ? profile.summary.operators[branch.op] : undefined;
    const path = "group" in branch ? branch.group.label : op ? op.short_label : "";
    const inside = parent !== root && path.startsWith(`${parent.path}/`);
    const label = inside ? path.slice(parent.path.length + 1) : path;
    const cell: Cell = { id, path, label, size: 0, tip: [], parent, children: [] };
    if ("group" in branch) {
      const { self, device, operators } = branch.group;
      cell.size = onDevice ? device : self;
      cell.tip = [
        path,
        joined(time(cell.size), size > 0 && share(cell.size / size), count(operators, "operator")),
      ];
    } else if (op) {
      cell.size = onDevice ? (op.device_ns ?? 0) : op.self_ns;
      Object.assign(cell, { op: branch.op, tip: operatorTip(op), paint: colourOf(op.family) });
    }
    cells.push(cell);
    parent.children.push(cell);
  }
  for (const cell of [root, ...cells]) cell.children.sort((a, b) => b.size - a.size);
  const rest = onDevice ? null : profile.summary.unattributed_ns;
  if (rest) {
    const label = "unattributed";
    const tip = [label, joined(time(rest), share(profile.unattributed_share))];
    const paint = "var(--hatch)";
    root.children.push({
      id: -2,
      path: "",
      label,
      size: rest,
      tip,
      paint,
      parent: root,
      children: [],
    });
  }
  return root;
}

// The cells from this one down to an operator's own, or none if it is not inside.
function pathTo(op: number, from: Cell): Cell[] {
  if (from.op === op) return [from];
  for (const child of from.children) {
    const path = pathTo(op, child);
    if (path.length > 0) return [from, ...path];
  }
  return [];
}

// Row by row. A cell that would be too narrow to see is left out, unless it is `wanted`.
function layOut(top: Cell, width: number, wanted: Cell[]) {
  const placed = [{ cell: top, x: 0, depth: 0 }];
  for (const { cell, x, depth } of placed) {
    let next = x;
    for (const child of cell.children) {
      const part = child.size / (top.size || 1);
      if (part * width >= NARROWEST || wanted.includes(child))
        placed.push({ cell: child, x: next, depth: depth + 1 });
      next += part;
    }
  }
  return placed;
}

function Cells({ root, selected, select }: Selection & { root: Cell }) {
  const [zoomedTo, setZoomedTo] = useState({ root, top: root });
  const top = zoomedTo.root === root ? zoomedTo.top : root;
  const setTop = (cell: Cell) => setZoomedTo({ root, top: cell });
  const path = useMemo(() => pathTo(selected, root), [selected, root]);
  // A new selection that is outside the zoomed group zooms out as far as it must.
  useLayoutEffect(() => {
    let holder: Cell | undefined = top;
    while (holder && !path.includes(holder)) holder = holder.parent;
    if (holder && holder !== top) setTop(holder);
  }, [path]);
  const [ref, width] = useWidth();
  const placed = layOut(top, width, path);
  const trail: Cell[] = [];
  for (let cell: Cell | undefined = top; cell; cell = cell.parent) trail.unshift(cell);

  const focus = (cell: Cell | undefined) =>
    ref.current?.querySelector<HTMLElement>(`[data-id="${cell?.id}"]`)?.focus();
  // Zooming can remove the button that asked for it.
  const zoomed = useRef(false);
  useLayoutEffect(() => {
    if (zoomed.current) focus(top);
    zoomed.current = false;
  });
  const zoom = (cell: Cell | undefined) => {
    if (!cell || cell === top || cell.children.length === 0) return;
    zoomed.current = true;
    hideTip();
    setTop(cell);
  };
  const onKey = (event: KeyboardEvent, cell: Cell) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return rove(event);
    event.preventDefault();
    focus(event.key === "ArrowUp" ? cell.parent : cell.children[0]);
  };
  return (
    <>
      {trail.length > 1 && (
        <nav class="trail" aria-label="Enclosing groups">
          {trail.slice(0, -1).map((cell) => (
            <button key={cell.id} type="button" class="plain" onClick={() => zoom(cell)}>
              {cell.label}
            </button>
          ))}
        </nav>
      )}
      <div
        ref={ref}
        class="icicle roving"
        style={{ height: `${((placed.at(-1)?.depth ?? 0) + 1) * ROW}px` }}
      >
        {placed.map(({ cell, x, depth }) => (
          <button
            key={cell.id}
            type="button"
            data-id={cell.id}
            class={cell.op === undefined ? "" : "leaf"}
            tabIndex={cell === top ? 0 : -1}
            aria-label={joined(...cell.tip)}
            aria-current={cell.op === selected}
            style={{
              left: `min(${percent(x)}, 100% - ${NARROWEST}px)`,
              width: `max(${percent(cell.size / (top.size || 1))}, ${NARROWEST}px)`,
              top: `${depth * ROW}px`,
              height: `${ROW}px`,
              background: cell.paint,
            }}
            onClick={() =>
              cell.op === undefined ? zoom(cell === top ? cell.parent : cell) : select(cell.op)
            }
            onKeyDown={(event) => onKey(event, cell)}
            onPointerMove={(event) => showTip(event, cell.tip)}
            onPointerLeave={hideTip}
          >
            {(cell.size / top.size) * width > 32 && (
              <span class={cell.op === undefined && /\d$/.test(cell.label) ? "numbered" : ""}>
                <bdi dir="ltr">
                  {cell.label}{" "}
                  {(cell.size / top.size) * width >
                    `${cell.label} ${time(cell.size)} `.length * LETTER && (
                    <small>{time(cell.size)}</small>
                  )}
                </bdi>
              </span>
            )}
          </button>
        ))}
      </div>
      <p class="current">{joined(...(path.at(-1)?.tip ?? []))}</p>
    </>
  );
}

export function Icicle({ profile, ...selection }: Selection & { profile: Profile }) {
  const hasScopes = profile.scopes.some(
    (one) => "group" in one && !one.group.label.startsWith("("),
  );
  const hasBothClocks = !!profile.device && !!profile.whole;
  // The reader's choices outlast a change of profile, and apply wherever they can.
  const [wantedBy, setBy] = useState("Module");
  const [wantedClock, setClock] = useState("");
  const by = hasScopes ? wantedBy : "Type";
  const clock =
    (hasBothClocks && wantedClock) || (profile.summary.clock === "device" ? "Device" : "Host");
  const root = useMemo(
    () => treeOf(profile, by === "Module" ? profile.scopes : profile.types, clock === "Device"),
    [profile, by, clock],
  );
  if (!profile.whole && !profile.device) return null;
  const tools = (
    <>
      {hasBothClocks && (
        <Switch label="Time" options={["Device", "Host"]} value={clock} set={setClock} />
      )}
      {hasScopes && <Switch label="Group by" options={["Module", "Type"]} value={by} set={setBy} />}
    </>
  );
  return (
    <Section id="icicle" title={`Time by ${by.toLowerCase()}`} tools={tools}>
      <Cells root={root} {...selection} />
      <Note>
        Width is time in the mean run. Choose a group to zoom in.
        {!hasScopes && " These operators' names give no modules."}
      </Note>
    </Section>
  );
}
