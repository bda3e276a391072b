import type { Profile } from "../data";
import { share, time, whole } from "../format";
import { Note, Section, type Selection } from "../parts/layout";
import { Copyable, Prose, Tail } from "../parts/text";

const MOST_OPERATORS = 3;

export function Findings({ profile, select }: Selection & { profile: Profile }) {
  const { findings, operators } = profile.summary;
  return (
    <Section id="findings" title="Findings">
      {findings.length === 0 && <Note>None of opmeter's checks found anything to try.</Note>}
      <ol class="findings">
        {findings.map((finding, i) => (
          <li key={i}>
            <div class="stake">
              {finding.at_stake_ns === null ? (
                <small>no estimate</small>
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
              <div class="chips">
                {finding.operators.slice(0, MOST_OPERATORS).map((id) => {
                  const op = operators[id];
                  return (
                    op && (
                      <button key={id} type="button" class="plain" onClick={() => select(id)}>
                        <Tail text={op.short_label} />
                      </button>
                    )
                  );
                })}
                {finding.operators.length > MOST_OPERATORS && (
                  <small>and {whole(finding.operators.length - MOST_OPERATORS)} more</small>
                )}
              </div>
            </div>
          </li>
        ))}
      </ol>
    </Section>
  );
}
