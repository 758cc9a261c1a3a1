import { KeyRound, Send } from "lucide-react";
import { type Api, api, client, withName } from "../api/client";
import { useChoices, useWorkspace } from "../api/workspace";
import { asMapping, asText } from "../forms/json";
import { AskToDelete } from "../ui/AskToDelete";
import { Card } from "../ui/Card";
import { Empty } from "../ui/Empty";
import { Facts } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { EditChannel, NewChannel, TryChannel } from "./ChannelDialogs";
import { NewSecret, ReplaceSecret } from "./NewSecret";

const TOKENS: Record<string, string> = {
  ui_token:
    "Everyone who signed in with its present value is signed out at once. If a team's server is left without it, only “sluice secret set ui_token” lets an editor back in.",
  ui_viewer_token: "Everyone who signed in with its present value is signed out at once.",
};

export function SettingsPage() {
  return (
    <Page title="Settings">
      <Loaded query={useWorkspace()}>
        {({ name, target, engine, version }) => (
          <div className="card">
            <Facts
              facts={{ Workspace: name, Target: target, Warehouse: engine, Version: version }}
            />
          </div>
        )}
      </Loaded>
      <div className="halves">
        <Loaded query={api.useQuery("get", "/api/channels")}>
          {(list) => <Channels {...list} />}
        </Loaded>
        <Loaded query={useChoices()}>{({ secrets }) => <Secrets names={secrets} />}</Loaded>
      </div>
    </Page>
  );
}

function Channels({ channels, revision }: Api["ChannelList"]) {
  return (
    <Card title="Channels" count={channels.length} actions={<NewChannel />}>
      {channels.length ? (
        <ul className="list">
          {channels.map((line) => (
            <Channel key={line.name} {...line} revision={revision} />
          ))}
        </ul>
      ) : (
        <Empty icon={Send} title="No channels yet">
          A channel is where emails and alerts go: a mail server, Slack, Teams or a queue.
        </Empty>
      )}
    </Card>
  );
}

function Channel(props: Api["ChannelLine"] & { revision: string }) {
  const { name, revision, is_overridden } = props;
  const settings = props.settings && asMapping(props.settings);
  return (
    <li>
      <div>
        <span className="mono">{name}</span>
        <p className="muted">
          {settings ? asText(settings.type) : "Edit it in sluice.yml"}
          {is_overridden && " · this target has its own settings for it"}
        </p>
      </div>
      <TryChannel name={name} isMail={props.carries_mail} />
      {settings && (
        <>
          <EditChannel {...{ name, revision, settings }} />
          <AskToDelete
            name={name}
            remove={() => client.DELETE("/api/channels/{name}", withName(name))}
          >
            It is taken out of sluice.yml. Its secrets stay.
          </AskToDelete>
        </>
      )}
    </li>
  );
}

function Secrets({ names }: { names: string[] }) {
  return (
    <Card title="Secrets" count={names.length} actions={<NewSecret />}>
      {names.length ? (
        <ul className="list">
          {names.map((name) => (
            <li key={name}>
              <div className="mono">{name}</div>
              <ReplaceSecret name={name}>
                {TOKENS[name] ??
                  "Its present value is lost, and whatever reads it gets the new one."}
              </ReplaceSecret>
              <AskToDelete
                name={name}
                remove={() => client.DELETE("/api/secrets/{name}", withName(name))}
              >
                {TOKENS[name] ?? "Whatever reads this secret will fail until it is set again."}
              </AskToDelete>
            </li>
          ))}
        </ul>
      ) : (
        <Empty icon={KeyRound} title="No secrets yet">
          Passwords and tokens go here, encrypted, so that no pipeline has to hold them.
        </Empty>
      )}
    </Card>
  );
}
