import { type ComponentChildren, Fragment } from "preact";
import type { SourceNode, Warning } from "../data";
import { whole } from "../format";
import { Path, Prose } from "./text";

interface Holder {
  children: ComponentChildren;
}

export function Section(props: Holder & { id: string; title: string; tools?: ComponentChildren }) {
  return (
    <section id={props.id} class="card" aria-labelledby={`${props.id}-title`}>
      <header>
        <h2 id={`${props.id}-title`}>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

export const Note = ({ children }: Holder) => <p class="note">{children}</p>;

// A fact with no value is left out.
export function Facts({ rows }: { rows: [label: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {rows
        .filter(([, value]) => value)
        .map(([label, value], i) => (
          <Fragment key={i}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}

// The terminal's rows: a label in the first columns, and lines that continue it.
export function Printed({ lines }: { lines: string[] }) {
  const LABEL_WIDTH = 9;
  const rows: [string, string][] = [];
  for (const line of lines) {
    const labelled = /^([a-z]+( [a-z]+)?)? +$/.test(line.slice(0, LABEL_WIDTH));
    const label = labelled ? line.slice(0, LABEL_WIDTH).trim() : "";
    const text = labelled ? line.slice(LABEL_WIDTH) : line;
    const last = rows.at(-1);
    if (last && labelled && !label) last[1] += `\n${text}`;
    else rows.push([label, text]);
  }
  return (
    <div class="printed">
      <Facts
        rows={rows.map(([label, text]) => [
          label,
          text.split("\n").map((line, i) => <p key={i}>{line}</p>),
        ])}
      />
    </div>
  );
}

export function Warnings({ warnings }: { warnings: Warning[] }) {
  if (warnings.length === 0) return null;
  return (
    <ul id="warnings" class="warnings">
      {warnings.map(({ message }, i) => (
        <li key={i}>
          <b>Warning:</b> <Prose text={message} />
        </li>
      ))}
    </ul>
  );
}

export function Nodes({ nodes, more }: { nodes: SourceNode[]; more: number }) {
  return (
    <ul class="nodes">
      {nodes.map((node, i) => (
        <li key={i}>
          <small>{node.type}</small>{" "}
          <code>
            <Path text={node.name} />
          </code>
        </li>
      ))}
      {more > 0 && <li class="note">and {whole(more)} more</li>}
    </ul>
  );
}

export function Switch<T extends string>(props: {
  label: string;
  options: T[];
  value: T;
  set: (value: T) => void;
}) {
  return (
    <fieldset class="switch" aria-label={props.label}>
      {props.options.map((option) => (
        <button
          key={option}
          type="button"
          aria-pressed={option === props.value}
          onClick={() => props.set(option)}
        >
          {option}
        </button>
      ))}
    </fieldset>
  );
}

export type Tile = [label: string, value: string | null | false, aside?: string | null];

// A tile with no value is left out.
export function Tiles({ tiles }: { tiles: Tile[] }) {
  return (
    <dl class="tiles">
      {tiles
        .filter(([, value]) => value)
        .map(([label, value, aside]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>
              {value} {aside && <small>{aside}</small>}
            </dd>
          </div>
        ))}
    </dl>
  );
}
