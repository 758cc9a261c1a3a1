import type { Api } from "../api/client";
import { Scroller } from "../ui/Scroller";
import { LOOKS, StatusIcon } from "../ui/Status";
import { usePages } from "../ui/usePages";
import { duration } from "../ui/words";
import { spansOf } from "./spans";

interface Props {
  progress: Api["Progress"];
  step: string | undefined;
  onSelect: (step: string | undefined) => void;
}

export function Timeline({ progress, step, onSelect }: Props) {
  const spans = spansOf(progress);
  const [shown, more] = usePages(spans, 100);
  const bars = spans.filter(({ instead }) => !instead);
  const first = bars[0]?.start ?? 0;
  const length = bars.reduce((longest, { end }) => Math.max(longest, end - first), 1);
  const share = (milliseconds: number) => `${(100 * milliseconds) / length}%`;
  return (
    <Scroller label="Steps over time" className="timeline">
      {shown.map(({ name, status, start, end, instead }) => (
        <button
          key={`${name} ${start}`}
          type="button"
          aria-pressed={name === step}
          onClick={() => onSelect(name === step ? undefined : name)}
        >
          <StatusIcon status={status} />
          <span title={name}>{name}</span>
          <span className="track">
            {!instead && (
              <i
                data-tone={LOOKS[status].tone}
                style={{ left: share(start - first), width: share(end - start) }}
              />
            )}
          </span>
          <span className="muted">{instead ?? duration((end - start) / 1000)}</span>
        </button>
      ))}
      {!spans.length && <p className="muted padded">Nothing has run.</p>}
      {more}
    </Scroller>
  );
}
