// What surrounds every view: the line that reports problems, and the moderator's name.

import { ask } from "./dom.js";

const problem = document.getElementById("problem");
const badge = document.getElementById("moderator");

export function report(error) {
  problem.textContent = error?.message ?? "";
  problem.hidden = !error;
}

/** A click handler that cannot run twice at once, and whose failure is shown. */
export const action = (work) => async (event) => {
  const button = event.currentTarget;
  button.disabled = true;
  try {
    await work();
    report(null);
  } catch (error) {
    report(error);
  } finally {
    button.disabled = false;
  }
};

function showModerator() {
  badge.textContent = localStorage.getItem("moderator");
  badge.hidden = !badge.textContent;
}

async function askForModerator() {
  const name = await ask("Who is deciding?", "Your name is recorded with each decision.", {
    ariaLabel: "Your name",
    placeholder: "Your name",
    maxLength: 256,
    value: localStorage.getItem("moderator") ?? "",
  });
  if (name) localStorage.setItem("moderator", name);
  showModerator();
  return name;
}

export const moderator = async () => localStorage.getItem("moderator") ?? askForModerator();

badge.onclick = askForModerator;
showModerator();
