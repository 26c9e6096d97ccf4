// Upload, create, wait and result over gRPC.
//   npm ci && CHUNKCHEF_API_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... node extract.mjs ../invoice.pdf
import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const definition = protoLoader.loadSync("chunkchef/v1/job_service.proto", {
  includeDirs: ["../../proto", "protos", "node_modules/protobufjs"].map(beside),
  enums: String,
  defaults: true,
});
const { JobService } = grpc.loadPackageDefinition(definition).chunkchef.v1;

const jobs = new JobService(process.env.CHUNKCHEF_SERVER ?? "127.0.0.1:50051", grpc.credentials.createInsecure(), {
  "grpc.max_receive_message_length": -1, // A result can pass the default of 4 MB.
});
const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${process.env.CHUNKCHEF_API_KEY}`);

function call(method, request) {
  return new Promise((resolve, reject) => {
    jobs[method](request, metadata, (error, reply) => (error ? reject(error) : resolve(reply)));
  });
}

async function* uploadRequests(path) {
  yield { name: basename(path) };
  for await (const data of createReadStream(path)) yield { data };
}

function upload(path) {
  return new Promise((resolve, reject) => {
    const stream = jobs.Upload(metadata, (error, reply) => (error ? reject(error) : resolve(reply)));
    pipeline(uploadRequests(path), stream).catch((error) => {
      reject(error);
      stream.cancel();
    });
  });
}

try {
  const { url } = await upload(process.argv[2]);
  let job = await call("Create", {
    sourceUrls: [url],
    prompts: ["Give the number, date and total of this invoice as JSON."],
    neural: {
      type: "NEURAL_CLIENT_TYPE_OPENAI",
      model: process.env.OPENAI_MODEL,
      apiKey: process.env.OPENAI_API_KEY,
      baseUrl: process.env.OPENAI_BASE_URL,
    },
    merge: { enabled: true },
    idempotencyKey: randomUUID(),
  });
  // Each call answers as soon as the job ends, or after 60 s.
  while (!job.finishedAt) job = await call("Get", { id: job.id, waitSeconds: 60 });

  const result = await call("Result", { id: job.id, view: "RESULT_VIEW_ANSWERS" });
  if (job.status !== "JOB_STATUS_COMPLETE") throw new Error(JSON.stringify(result, null, 2));
  for (const merged of result.merged) console.log(merged.content);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  jobs.close();
}
