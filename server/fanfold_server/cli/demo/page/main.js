// Starts the page, and shows the view that the address names.

import { call } from "./api.js";
import { h } from "./dom.js";
import { showExplore } from "./explore.js";
import { showGroup } from "./group.js";
import { showHome } from "./home.js";
import { offerNeighbours } from "./neighbours.js";
import { clearProblem } from "./notices.js";
import { showNotifications } from "./notifications.js";
import { showProfile } from "./profile.js";
import { profileOf } from "./profiles.js";
import { addressOf, currentRoute } from "./routes.js";
import { Screen } from "./screen.js";
import { Session } from "./session.js";
import { showThread } from "./thread.js";
import { ACCOUNTS } from "./town.js";

const VIEWS = new Map([
  ["home", showHome],
  ["notifications", showNotifications],
  ["explore", showExplore],
  ["profile", showProfile],
  ["thread", showThread],
  ["group", showGroup],
]);

const chooser = document.getElementById("user");
let session;
let screen;

async function show({ takeFocus }) {
  const route = currentRoute();
  screen?.end();
  clearProblem();
  if (session?.userId !== route.as) {
    session?.end();
    session = new Session(route.as);
    offerNeighbours(session);
  }
  const shown = new Screen(session, route);
  screen = shown;
  updateNavigation(shown);
  document.getElementById("screen").replaceChildren(shown.element);
  const loading = (VIEWS.get(route.view) ?? showHome)(shown);
  scrollTo(0, 0);
  if (takeFocus) focusHeading({ preventScroll: true });
  shown.element.setAttribute("aria-busy", "true");
  try {
    await loading;
  } catch (error) {
    shown.showFailure(error, () => show({ takeFocus: true }));
  }
  shown.element.removeAttribute("aria-busy");
}

function updateNavigation(shown) {
  chooser.value = shown.userId;
  for (const link of document.querySelectorAll("nav [data-view]")) {
    const { view } = link.dataset;
    link.href = shown.link({ view });
    link.setAttribute("aria-current", view === shown.route.view ? "page" : "false");
  }
}

function focusHeading(options) {
  document.querySelector("h1").focus(options);
}

// The server often answers between the clicks of a double click, and the second would undo a like.
function dropSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

async function nameTheAccounts() {
  // If this fails the IDs stay, and the screen says what is wrong.
  const reply = await call("BatchGetUsers", { userIds: ACCOUNTS }).catch(() => ({ results: [] }));
  reply.results.forEach(({ user }, index) => {
    chooser.options[index].textContent = profileOf(ACCOUNTS[index], user?.payload).name;
  });
}

chooser.append(...ACCOUNTS.map((id) => h("option", { value: id }, id)));
chooser.addEventListener("change", () => {
  const { reply: _, ...route } = currentRoute();
  history.pushState(null, "", addressOf({ ...route, as: chooser.value }));
  // The focus stays, so that the arrow keys can go on through the list.
  show({ takeFocus: false });
});
document.getElementById("skip").addEventListener("click", () => focusHeading());
document.addEventListener("click", ({ target }) => {
  // A link to where one already is changes no address, but should still load afresh.
  if (target.closest("a")?.href === location.href) show({ takeFocus: true });
});
document.querySelector("main").addEventListener("click", dropSecondClick, { capture: true });
addEventListener("hashchange", () => show({ takeFocus: true }));
show({ takeFocus: false });
nameTheAccounts();
