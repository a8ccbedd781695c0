// Signing in and out, and the name on a moderator's decisions.

import { html } from "../html.js";
import { Failure } from "../state/api.js";
import { caller, may, moderator, signIn, signOut, typedName } from "../state/session.js";
import { Dialog, open } from "./layout.js";
import { foreign } from "./text.js";

export function SignIn({ reason = "Enter the token that you were given." }) {
  const submit = ({ token }) =>
    signIn(token.trim()).catch((error) => {
      const cause = { 401: "That token is not known.", 403: "That token may not read cases." };
      throw new Failure(cause[error.status] ?? error.message, 400);
    });
  return html`
    <${Dialog} title="Sign in" verb="Sign in" submit=${submit}>
      <p>${reason}</p>
      <input name="token" type="password" aria-label="Token" pattern="\\s*[!-~]+\\s*" required />
    <//>
  `;
}

function Name({ then }) {
  function submit({ name }) {
    typedName.set(name.trim());
    // Afterwards, since it may open a dialog of its own.
    if (then) setTimeout(then, 50);
  }
  return html`
    <${Dialog} title="Who is deciding?" submit=${submit}>
      <p>This name is stored with your decisions.</p>
      <input name="name" aria-label="Your name" defaultValue=${typedName.get() ?? ""} pattern=".*\\S.*" maxlength="256" required />
    <//>
  `;
}

export const withName = (act) => (moderator() ? act() : open(Name, { then: act }));

/** Does `act` as a named moderator, or says what is missing. */
export function asModerator(act) {
  if (!may("correct")) open(SignIn, { reason: "Your token can only read. Deciding needs a moderator's token." });
  else withName(act);
}

export function Account() {
  const known = caller.use();
  const name = typedName.use();
  if (!known) return null;
  const named = html`<button class="quiet" onClick=${() => open(Name)}>${name ? foreign(name) : "Set your name"}</button>`;
  return html`
    <span class="account">${known.name ? foreign(known.name) : may("correct") ? named : "Read only"}</span>
    ${known.needs_token && html`<button class="quiet" onClick=${signOut}>Sign out</button>`}
  `;
}
