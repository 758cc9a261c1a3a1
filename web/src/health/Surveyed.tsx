import { FolderSearch } from "lucide-react";
import type { ReactNode } from "react";
import type { Api } from "../api/client";
import { useHealth } from "../api/workspace";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Origin } from "./Origin";

/** The state of all data, under whatever could not be found out. */
export function Surveyed({ children }: { children: (survey: Api["Survey"]) => ReactNode }) {
  return (
    <Loaded query={useHealth()}>
      {(survey) => (
        <>
          <Origin />
          {survey.gaps.map((gap) => (
            <Notice key={gap} tone="warn">
              {gap}
            </Notice>
          ))}
          {children(survey)}
        </>
      )}
    </Loaded>
  );
}

export function NoTables() {
  return (
    <div className="card">
      <Empty icon={FolderSearch} title="No tables yet">
        The sources and models of a dbt project appear here. Put one in this workspace, or name its
        folder with <code>sluice ui --project-dir</code>.
      </Empty>
    </div>
  );
}
