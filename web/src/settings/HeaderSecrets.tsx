import { useChoices } from "../api/workspace";
import { asText, type Mapping } from "../forms/json";
import { Select } from "../ui/Select";
import { NewSecret } from "./NewSecret";

const SCHEME = /^(Bearer|Basic|Token)\b/i;
const PICKED = /{{ secret\('(\w+)'\) }}/;

interface Props {
  headers: Mapping;
  onChange: (headers: Mapping) => void;
}

/** Picks a secret as a header's value. A scheme that was typed, such as Bearer, stays before it. */
export function HeaderSecrets({ headers, onChange }: Props) {
  const secrets = useChoices().data?.secrets ?? [];
  return Object.entries(headers).map(([header, value]) => {
    function pick(name: string) {
      const parts = [SCHEME.exec(asText(value))?.[0], name && `{{ secret('${name}') }}`];
      onChange({ ...headers, [header]: parts.filter(Boolean).join(" ") });
    }

    return (
      <div key={header} className="labelled">
        <span>Secret for {header}</span>
        <div className="row">
          <Select
            aria-label={`Secret for ${header}`}
            none="None"
            options={secrets}
            value={PICKED.exec(asText(value))?.[1] ?? ""}
            onChoose={pick}
          />
          <NewSecret onAdded={pick} />
        </div>
      </div>
    );
  });
}
