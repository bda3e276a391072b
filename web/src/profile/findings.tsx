import { useState } from "preact/hooks";
import type { Finding, Operator, Profile } from "../data";
import { share, time, whole } from "../format";
import { Note, Section } from "../parts/layout";
import type { Selection } from "../parts/selection";
import { Copyable, Name, Prose } from "../parts/text";

const MOST_OPERATORS = 3;

function Chips(props: Selection & { finding: Finding; operators: Operator[] }) {
  const { finding, operators, selected, select } = props;
  const [all, setAll] = useState(false);
  const hidden = finding.operators.length - MOST_OPERATORS;
  const unlisted = finding.more_operators;
  return (
    <div class="chips">
      {finding.operators.slice(0, all ? undefined : MOST_OPERATORS).map((id) => (
        <button
          key={id}
          type="button"
          class="plain"
          aria-current={props.chosen && id === selected}
          onClick={() => select(id)}
        >
          <Name text={operators[id]?.short_label ?? ""} />
        </button>
      ))}
      {hidden > 0 && (
        <button type="button" class="more" aria-expanded={all} onClick={() => setAll(!all)}>
          {all ? "show fewer" : `and ${whole(hidden + unlisted)} more`}
        </button>
      )}
      {unlisted > 0 && (all || hidden <= 0) && (
        <small>The page has no room for {whole(unlisted)} more.</small>
      )}
    </div>
  );
}

export function Findings({ profile, ...selection }: Selection & { profile: Profile }) {
  const { findings, operators } = profile.summary;
  return (
    <Section id="findings" title="Findings">
      {findings.length === 0 && <Note>None of opmeter's checks found anything to try.</Note>}
      <ol class="findings">
        {findings.map((finding, i) => (
          <li key={i}>
            <div class="stake">
              {finding.at_stake_ns === null ? (
                <small>no estimate of time saved</small>
              ) : (
                <>
                  <small>up to</small> <b>{time(finding.at_stake_ns)}</b>{" "}
                  <small>{share(finding.share)} of a run</small>
                </>
              )}
            </div>
            <div>
              <p class="evidence">
                <Prose text={`${finding.message}.`} />
              </p>
              <p class="step">
                <Prose text={finding.next_step} />
              </p>
              {finding.command && <Copyable text={finding.command} />}
              {finding.folders_cut && <Note>Run it in a folder that has the files it names.</Note>}
              <Chips {...{ finding, operators }} {...selection} />
            </div>
          </li>
        ))}
      </ol>
    </Section>
  );
}
