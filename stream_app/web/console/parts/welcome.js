// What a deployment that has had no chat says in place of an empty list.

import { html } from "../html.js";
import { pulse } from "../state/session.js";
import { Empty } from "./layout.js";

export const hasNoChat = () => pulse.get().overview?.last_verdict_at === null;

export const Welcome = () => html`
  <${Empty}>
    <p><b>No chat has arrived yet.</b></p>
    <p>Have a backend publish events to the chat topic, or send a saved log:</p>
    <p><code>matchwarden replay chat.csv</code></p>
    <p>You can also <a href="#trial">try a conversation</a>, which stores nothing.</p>
  <//>
`;
