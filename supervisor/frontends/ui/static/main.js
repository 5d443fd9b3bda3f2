// Starts the page: signs in with what the link carries, then shows the app or the sign-in form.

import { isSignedIn, signIn } from "./lib/api.js";
import { applyTheme } from "./lib/theme.js";
import { showApp } from "./shell.js";
import { showSignIn } from "./pages/sign-in.js";

const linkCredentials = () => {
  const link = new URLSearchParams(location.hash.slice(1));
  return link.has("code") ? { code: link.get("code") } : link.has("token") ? { secret: link.get("token") } : null;
};

async function start() {
  applyTheme();
  const credentials = linkCredentials();
  let refusal;
  if (credentials) {
    history.replaceState(null, "", location.pathname);
    await signIn(credentials).catch((error) => (refusal = error));
  }
  if (isSignedIn()) await showApp();
  else showSignIn(refusal);
}

addEventListener("hashchange", () => linkCredentials() && location.reload());
start();
