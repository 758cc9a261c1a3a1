import { keepToken, readToken } from "../api/token";
import { Button } from "../ui/Button";
import { Labelled } from "../ui/Labelled";
import { Notice } from "../ui/Notice";
import logo from "./logo.svg";

function signIn(form: FormData) {
  keepToken(`${form.get("token")}`.trim());
  location.reload();
}

export function SignIn() {
  return (
    <main className="sign-in">
      <form className="card stack" action={signIn}>
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to sluicegate</h1>
        <p className="muted">
          Open the address that <code>sluice ui</code> printed, or paste your team’s token.
        </p>
        {readToken() && (
          <Notice tone="warn">
            The last token is not accepted. The server may have been restarted, which makes a new
            one.
          </Notice>
        )}
        <Labelled label="Token" name="token" type="password" pattern="[ -~]+" required />
        <Button tone="primary" type="submit">
          Sign in
        </Button>
      </form>
    </main>
  );
}
