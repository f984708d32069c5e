// The extension that pi.c gives to Pi, for what no flag can say.

import { getBuiltinModels, getBuiltinProviders } from "@earendil-works/pi-ai/providers/all";

const APIS = {
  anthropic: "anthropic-messages",
  "openai-chat": "openai-completions",
  "openai-responses": "openai-responses",
  gemini: "google-generative-ai",
};
const HARMLESS = ["read", "grep", "find", "ls"];

// A model that Pi knows keeps its limits and its quirks.
function describe(id, api, thinking) {
  const { baseUrl, provider, headers, ...known } = getBuiltinProviders()
    .flatMap((name) => getBuiltinModels(name))
    .filter((model) => model.id === id && model.api === api)
    .sort((a, b) => isMakers(b) - isMakers(a))[0] ?? {};
  return {
    id, name: id, reasoning: thinking !== undefined && thinking !== "off",
    input: ["text", "image"], contextWindow: 128000, maxTokens: 16384,
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    ...known,
  };
}

const isMakers = (model) => ["anthropic", "openai", "google"].includes(model.provider);

export default function (pi) {
  const { provider, model, thinking, mcp, ask } = JSON.parse(process.env.MUSTER_PI);

  if (provider) {
    const api = APIS[provider.api];
    pi.registerProvider("muster", {
      api, apiKey: provider.key, models: [describe(model, api, thinking)],
      baseUrl: provider.baseUrl + (provider.api === "gemini" ? "/v1beta" : ""),
    });
  }
  if (mcp) {
    pi.registerMcpServer(mcp.name, {
      url: mcp.url, headers: { Authorization: `Bearer ${mcp.token}` }, exposure: "direct",
    });
  }
  if (ask) {
    pi.on("tool_call", async ({ toolName, input }, { ui }) => {
      if (HARMLESS.includes(toolName) || (mcp && toolName.startsWith(`mcp__${mcp.name}__`))) return;
      if (!await ui.confirm(`muster:${toolName}`, JSON.stringify(input))) {
        return { block: true, reason: "The user did not allow this call." };
      }
    });
  }
}
