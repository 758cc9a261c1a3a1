import { Compass } from "lucide-react";
import { lazy, Suspense, useEffect } from "react";
import { Route, Switch } from "wouter";
import { queries } from "../api/client";
import { useIsSignedIn } from "../api/token";
import { useWorkspace } from "../api/workspace";
import { PipelinesPage } from "../designer/PipelinesPage";
import { AdvicePage } from "../health/AdvicePage";
import { IncidentPage } from "../health/IncidentPage";
import { IncidentsPage } from "../health/IncidentsPage";
import { LineagePage } from "../health/LineagePage";
import { OverviewPage } from "../health/OverviewPage";
import { TablePage } from "../health/TablePage";
import { TablesPage } from "../health/TablesPage";
import { RunPage } from "../runs/RunPage";
import { RunsPage } from "../runs/RunsPage";
import { SettingsPage } from "../settings/SettingsPage";
import { Empty } from "../ui/Empty";
import { Spinner } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { SignIn } from "./SignIn";
import { TopBar } from "./TopBar";

const DesignerPage = lazy(() => import("../designer/DesignerPage"));

export function App() {
  const isSignedIn = useIsSignedIn();
  useEffect(() => {
    if (!isSignedIn) queries.clear(); // The next token may be another role's, or another server's.
  }, [isSignedIn]);
  return isSignedIn ? <Site /> : <SignIn />;
}

function Site() {
  const workspace = useWorkspace();
  return (
    <>
      <a className="skip" href="#main">
        Skip to the content
      </a>
      <TopBar about={workspace.data} />
      <main id="main" tabIndex={-1}>
        <Suspense fallback={<Spinner />}>
          <Pages />
        </Suspense>
      </main>
    </>
  );
}

function Pages() {
  return (
    <Switch>
      <Route path="/" component={OverviewPage} />
      <Route path="/lineage" component={LineagePage} />
      <Route path="/tables" component={TablesPage} />
      <Route path="/tables/:id">{({ id }) => <TablePage key={id} id={id} />}</Route>
      <Route path="/incidents" component={IncidentsPage} />
      <Route path="/incidents/:id">{({ id }) => <IncidentPage id={Number(id)} />}</Route>
      <Route path="/advice" component={AdvicePage} />
      <Route path="/pipelines" component={PipelinesPage} />
      <Route path="/pipelines/:name">{({ name }) => <DesignerPage key={name} name={name} />}</Route>
      <Route path="/runs" component={RunsPage} />
      <Route path="/runs/:id">{({ id }) => <RunPage key={id} id={id} />}</Route>
      <Route path="/settings" component={SettingsPage} />
      <Route>
        <Page title="Not found">
          <Empty icon={Compass} title="There is no such page" />
        </Page>
      </Route>
    </Switch>
  );
}
