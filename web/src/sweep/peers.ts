// A profile's peers are the profiles of the same model, under the same settings, at other sizes.
import type { Profile } from "../data";
import { joined, whole } from "../format";
import { inputText } from "../profile/words";

const identity = ({ side, runtime, summary: { source } }: Profile) =>
  JSON.stringify([side, runtime, source.model, source.model_hash, source.settings]);

// The named dimensions, or else the inputs, in which a profile differs from any of the others.
export function sizeText(profile: Profile, all: Profile[]) {
  const differing = (texts: (one: Profile) => string[]) =>
    joined(...texts(profile).filter((text) => all.some((one) => !texts(one).includes(text))));
  return (
    differing(({ phase }) => (phase ? [`context ${whole(phase.context)}`] : [])) ||
    differing((one) => Object.entries(one.summary.source.dims).map((dim) => dim.join("="))) ||
    differing((one) => one.summary.source.inputs.map(inputText))
  );
}

export const sizeOf = ({ phase, summary }: Profile) =>
  phase?.context ??
  summary.source.inputs.reduce((sum, { shape }) => sum + shape.reduce((a, b) => a * b, 1), 0);

// Every phase of a decoder, at every context.
export const phasesOf = (profile: Profile, all: Profile[]) =>
  profile.phase
    ? all
        .filter((one) => one.phase && identity(one) === identity(profile))
        .sort((a, b) => sizeOf(a) - sizeOf(b))
    : [];

// From the smallest to the largest, with the profile itself. It is empty unless they are a sweep.
export function peersOf(profile: Profile, all: Profile[]) {
  if (!profile.summary.source.model || profile.recording) return [];
  const peers = all.filter(
    (one) => identity(one) === identity(profile) && one.phase?.name === profile.phase?.name,
  );
  const isSweep = peers.length > 1 && peers.every((one) => sizeText(one, peers));
  return isSweep ? peers.sort((a, b) => sizeOf(a) - sizeOf(b)) : [];
}

export interface Sweep {
  profile: Profile;
  peers: Profile[];
  show: (profile: Profile) => void;
}
