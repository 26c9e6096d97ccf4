// Upload, create, wait and list the answers over gRPC.
//   npm ci && CHUNKCHEF_API_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... node extract.mjs ../invoice.pdf
import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const definition = protoLoader.loadSync(["chunkchef/v1/job_service.proto", "chunkchef/v1/answer_service.proto"], {
  includeDirs: ["../../proto", "protos", "node_modules/protobufjs"].map(beside),
  enums: String,
  defaults: true,
});
const { JobService, AnswerService } = grpc.loadPackageDefinition(definition).chunkchef.v1;

const server = [process.env.CHUNKCHEF_SERVER ?? "127.0.0.1:50051", grpc.credentials.createInsecure()];
const [jobs, answers] = [new JobService(...server), new AnswerService(...server)];
const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${process.env.CHUNKCHEF_API_KEY}`);
const call = (service, method, request) => promisify(service[method]).call(service, request, metadata);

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
  let job = await call(jobs, "Create", {
    sourceUrls: [url],
    recipes: ["invoice"],
    neural: {
      type: "NEURAL_CLIENT_TYPE_OPENAI",
      model: process.env.OPENAI_MODEL,
      apiKey: process.env.OPENAI_API_KEY,
      baseUrl: process.env.OPENAI_BASE_URL,
    },
  });
  // Each call answers as soon as the job ends, or after 60 s.
  while (!job.finishedAt) job = await call(jobs, "Get", { id: job.id, waitSeconds: 60 });

  for (const answer of (await call(answers, "ListAnswers", { jobId: job.id })).answers) {
    if (answer.state !== "ANSWER_STATE_READY") throw new Error(JSON.stringify(answer, null, 2));
    console.log(answer.content);
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
