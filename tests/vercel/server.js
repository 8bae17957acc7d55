// Serves @vercel/cosmosdb-server on loopback and prints its URL. Three of its departures from the service are
// mended here, on the server's side, so that the client sends it exactly what it sends to Azure.
const library = "@vercel/cosmosdb-server/lib";
const json = require(`${library}/json`);
const Items = require(`${library}/account/items`).default;
const KEY_HEADER = "x-ms-documentdb-partitionkey";

// 1. It wants the partition key in each operation of a batch; the service takes it from the header.
const readBody = json.default;
json.default = async (request) => {
  const body = await readBody(request);
  const partitionKey = request.headers[KEY_HEADER];
  if (request.headers["x-ms-cosmos-is-batch-request"]) {
    return body.map((operation) => ({ partitionKey, ...operation }));
  }
  return request.headers["x-ms-documentdb-isquery"] ? { partitionKey, ...body } : body;
};

// 2. Its queries ignore the partition key's header.
const query = Items.prototype.query;
Items.prototype.query = function (body, options) {
  if (!body.partitionKey) return query.call(this, body, options);
  const [key] = JSON.parse(body.partitionKey);
  const partition = new Map([...this._data].filter(([, item]) => this._getPartition(item.read()) === key));
  return query.call(Object.create(this, { _data: { value: partition } }), body, options);
};

const server = require(library).createHttpServer({ keepAlive: true });

// 3. Its own checks of the key answer 500 to a read of a missing item, and 400 to a query whose key is only
// in the header. This flag skips them; items are still looked up by key.
server.prependListener("request", ({ headers }) => {
  if (headers[KEY_HEADER]) headers["x-ms-documentdb-query-enablecrosspartition"] = "true";
});

server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.on("end", () => process.exit()).resume();
