import { spawn } from "node:child_process"

const REFUSED = 2

// It passes opencode's events to the guard, in the shape of Claude Code's.
export const Onelane = async ({ directory }) => {
  const parents = new Map()
  const briefings = new Map()
  const root = (id) => (parents.has(id) ? root(parents.get(id)) : id) // subagents share a lane

  const ask = (name, session, fields) =>
    new Promise((resolve, reject) => {
      const hook = spawn("/bin/sh", ["-c", COMMANDS[name]], { cwd: directory })
      const said = { stdout: "", stderr: "" }
      for (const stream in said) hook[stream].on("data", (text) => (said[stream] += text))
      hook.on("error", reject)
      hook.stdin.on("error", () => {}) // a hook that did not read says why by its exit code
      hook.on("close", (code) => {
        if (code === REFUSED && name === "PreToolUse") reject(new Error(said.stderr))
        else resolve(said.stdout.startsWith("{") ? JSON.parse(said.stdout).hookSpecificOutput : {})
      })
      const event = { hook_event_name: name, session_id: root(session), cwd: directory }
      hook.stdin.end(JSON.stringify({ ...event, ...fields }))
    })

  return {
    event: async ({ event }) => {
      const session = event.type === "session.created" && event.properties.info
      if (session?.parentID) parents.set(session.id, session.parentID)
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.ONELANE_OPENCODE_SESSION = root(sessionID)
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return
      if (!briefings.has(sessionID)) briefings.set(sessionID, ask("SessionStart", sessionID))
      const { additionalContext } = await briefings.get(sessionID)
      if (additionalContext) system.push(additionalContext)
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool !== "bash" && !tool.includes("_")) return // an MCP tool is SERVER_TOOL
      const answer = await ask("PreToolUse", sessionID, { tool_name: tool, tool_input: args })
      Object.assign(args, answer.updatedInput)
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const call = { tool_name: tool, tool_input: args, tool_response: result }
      const { additionalContext: news } = await ask("PostToolUse", sessionID, call)
      if (news && result?.content) result.content.push({ type: "text", text: news })
      else if (news && result) result.output += `\n\n${news}`
    },
  }
}
