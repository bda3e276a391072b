import { useRef, useState } from "preact/hooks";

// It wraps after a separator rather than in a word.
export function Path({ text }: { text: string }) {
  return <>{text.split(/(?<=.[/;_])/).flatMap((part, i) => [part, <wbr key={i} />])}</>;
}

// It wraps between the words of a name such as "LayerNormalization".
export function Camel({ text }: { text: string }) {
  return <>{text.split(/(?<=[a-z_])(?=[A-Z])/).flatMap((part, i) => [part, <wbr key={i} />])}</>;
}

// A name is wrapped and not cut, since any part of it, such as a layer's number, may tell it from
// its neighbours.
export function Name({ text }: { text: string }) {
  return (
    <bdi dir="ltr" class="wrapped">
      <Path text={text} />
    </bdi>
  );
}

// Messages put a command between backticks. Any others may be part of a name.
export function Prose({ text }: { text: string }) {
  const parts = text.split(/`((?:opmeter|pip|trtexec) [^`]*)`/);
  return <>{parts.map((part, i) => (i % 2 === 1 ? <code key={i}>{part}</code> : part))}</>;
}

export function Copyable({ text }: { text: string }) {
  const code = useRef<HTMLElement>(null);
  const [label, setLabel] = useState("Copy");
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setLabel("Copied");
    } catch {
      // A page that is framed, or served without TLS, has no clipboard.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setLabel("Selected");
    }
  };
  return (
    <div class="copyable">
      <code ref={code}>{text}</code>
      <button type="button" class="plain" onClick={copy} onBlur={() => setLabel("Copy")}>
        {label}
      </button>
    </div>
  );
}
