// A box for trying a conversation.

import { post } from "./api.js";
import { empty, foreign, h, heading, panel } from "./dom.js";
import { action } from "./shell.js";
import { chips, grounds, marked } from "./verdict.js";

const EXAMPLE = `Ana: good luck all
Bo: gg ez
Ana: nice shot, you killed me again
Bo: ez
Bo: ez ez ez
Cy: Bo you are an idiot`;

/** A line without a name continues with the last speaker. */
function parse(conversation) {
  let player_id = "Player";
  return conversation
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => {
      const [, name, text = line] = line.match(/^([^:]{1,40}): (.*)$/u) ?? [];
      player_id = name?.trim() || player_id;
      return { player_id, text };
    });
}

const result = (line, verdict) =>
  h(
    verdict.toxic ? ".tried.toxic" : ".tried",
    {},
    h(".sender", {}, foreign(line.player_id)),
    h("p", {}, marked(line.text, verdict.masks)),
    h(
      ".chips",
      {},
      grounds(verdict),
      chips(verdict),
      verdict.review && h("span.chip.pending", {}, "Needs review"),
    ),
  );

export async function trial(page) {
  const box = h("textarea", { ariaLabel: "Conversation", value: EXAMPLE, spellcheck: false });
  const game = h("input", { ariaLabel: "Game", placeholder: "Game, if the policy names it" });
  const results = h("", {}, empty("Each line is judged with the lines above it."));
  const onclick = action(async () => {
    const lines = parse(box.value);
    const { verdicts } = await post("v1/trials", { lines, game: game.value });
    results.replaceChildren(...verdicts.map((verdict, index) => result(lines[index], verdict)));
  });
  const controls = h(".controls", {}, game, h("button.primary", { onclick }, "Judge"));
  page.replaceChildren(
    heading("Try a conversation", "This worker's model and policy. Nothing is stored or counted."),
    h(".split.trial", {}, panel("One “name: text” a line", box, controls), panel("Verdicts", results)),
  );
}
