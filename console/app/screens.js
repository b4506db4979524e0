/** @import { IconName } from "../parts/icons.js" */

/**
 * Each is the module `screens/<name>.js` at the address `#/<name>`, and is fetched when it is first opened.
 * @type {{name: string, title: string, icon: IconName, group?: "main" | "manage"}[]}
 */
export const SCREENS = [
  { name: "chat", title: "Chat", icon: "chat" },
  { name: "agents", title: "Agents", icon: "agent", group: "main" },
  { name: "workflows", title: "Workflows", icon: "workflow", group: "main" },
  { name: "knowledge", title: "Knowledge", icon: "file", group: "main" },
  { name: "memory", title: "Memory", icon: "memory", group: "main" },
  { name: "skills", title: "Skills", icon: "skill", group: "main" },
  { name: "tools", title: "Tools", icon: "tool", group: "main" },
  { name: "connectors", title: "Connectors", icon: "plug", group: "main" },
  { name: "leads", title: "Leads", icon: "person", group: "main" },
  { name: "team", title: "Team", icon: "team", group: "manage" },
  { name: "keys", title: "Keys and secrets", icon: "key", group: "manage" },
  { name: "webhooks", title: "Webhooks", icon: "bell", group: "manage" },
  { name: "usage", title: "Usage", icon: "chart", group: "manage" },
  { name: "audit", title: "Audit", icon: "audit", group: "manage" },
  { name: "settings", title: "Settings", icon: "settings", group: "manage" },
  { name: "system", title: "System", icon: "system", group: "manage" },
  { name: "api", title: "API reference", icon: "api", group: "manage" },
];
