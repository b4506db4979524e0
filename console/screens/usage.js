import { href } from "../app/router.js";
import { session } from "../app/session.js";
import { planCard, plansCards } from "../manage/plans.js";
import { reportCard } from "../manage/report.js";
import { stylesheet } from "../parts/dom.js";
import { page, tabs } from "../parts/page.js";

await stylesheet("manage");

/** @param {import("../app/router.js").Visit} visit */
export default async function show({ parts }) {
  const isPlans = session.isAdmin && parts[0] === "plans";
  const sections = [
    { title: "This team", href: href("usage"), isCurrent: !isPlans },
    { title: "Plans", href: href("usage", "plans"), isCurrent: isPlans },
  ];
  return page(
    { title: "Usage", about: "The team's tokens and tool calls. Days are in UTC." },
    session.isAdmin && tabs(sections),
    await (isPlans ? plansCards() : Promise.all([reportCard(), planCard()])),
  );
}
