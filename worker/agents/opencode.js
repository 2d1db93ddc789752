// A plugin that tells Onelane what opencode leaves out of the Agent Client Protocol.

const tell = (name, params) =>
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method: `_onelane/${name}`, params })}\n`);

export const Reports = async () => ({
  async event({ event: { type, properties } }) {
    if (type === "session.status" && properties.status.type === "retry") {
      tell("retry", properties.status);
    } else if (type === "message.part.updated" && properties.part.type === "step-finish") {
      tell("step", properties.part);
    }
  },
});
