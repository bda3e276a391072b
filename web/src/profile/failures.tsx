import { useState } from "preact/hooks";
import type { FailedRun, Failures } from "../data";
import { count, time, whole } from "../format";
import { Facts, Note, Section } from "../parts/layout";
import { briefShape } from "./words";

const FIRST_RUNS = 8;

const moment = ({ start_unix_ms }: FailedRun) =>
  new Date(start_unix_ms).toISOString().replace("T", " ").replace("Z", "");

function Runs({ failures: { runs, several_sessions } }: { failures: Failures }) {
  const [all, setAll] = useState(false);
  return (
    <>
      <table>
        <thead>
          <tr>
            <th>Run</th>
            <th>Input shapes</th>
            <th>Started (UTC)</th>
            <th class="figure roomy">Took</th>
          </tr>
        </thead>
        <tbody>
          {runs.slice(all ? 0 : -FIRST_RUNS).map((run, i) => (
            <tr key={i}>
              <td>
                {whole(run.number)}
                {several_sessions && (
                  <small class="aside">
                    session {run.session} of process {run.pid}
                  </small>
                )}
              </td>
              <td class="shape">{briefShape(run.shape) || "unknown"}</td>
              <td class="shape">{moment(run)}</td>
              <td class="figure roomy">{time(run.duration)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {runs.length > FIRST_RUNS && (
        <footer>
          <button type="button" class="plain" aria-expanded={all} onClick={() => setAll(!all)}>
            {all ? "Show fewer" : `Show ${count(runs.length - FIRST_RUNS, "earlier run")}`}
          </button>
        </footer>
      )}
    </>
  );
}

// A recording counts every failure, but has a run's own record only until newer events replace it.
export function FailedRuns({ failures, failed }: { failures: Failures; failed: number }) {
  const { runs, kept, shapes, more_shapes, errors, more_errors } = failures;
  const lost = failed - kept;
  const byShape = shapes.map(
    (one) =>
      `${briefShape(one.shape) || "unknown"}: ${whole(one.failed)} of ${count(one.runs, "run")} failed`,
  );
  if (more_shapes > 0) byShape.push(`and ${count(more_shapes, "more shape")}`);
  return (
    <Section id="failures" title="Failed runs">
      {runs.length > 0 && <Runs failures={failures} />}
      <Note>
        {runs.length > 0 && "Each session numbers its runs from 1. "}
        {kept > runs.length && `These are the latest ${whole(runs.length)} of ${whole(kept)}. `}
        {lost > 0 &&
          `${count(lost, "failed run")} cannot be listed, because the recording has replaced ${lost > 1 ? "them" : "it"} with newer events. `}
        The counts below cover the whole recording. The latency leaves failed runs out.
      </Note>
      <Facts
        rows={[
          ["By shape", byShape.join("\n")],
          [
            "Errors",
            errors.length > 0 &&
              errors.map((error) => (
                <p key={error.type}>
                  {error.type}, {count(error.count, "time")}
                  {error.latest && (error.count > 1 ? ". The latest message:" : ":")}
                  <code class="message">{error.latest}</code>
                </p>
              )),
          ],
          ["Not shown", more_errors > 0 && count(more_errors, "more error type")],
        ]}
      />
    </Section>
  );
}
