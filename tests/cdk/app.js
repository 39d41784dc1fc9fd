// One of each thing that a copy has to handle.
const fs = require("fs");
const cdk = require("aws-cdk-lib");
const images = require("aws-cdk-lib/aws-ecr-assets");
const files = require("aws-cdk-lib/aws-s3-assets");

const topic = (scope, name, id = "Topic") =>
  new cdk.CfnResource(scope, id, { type: "AWS::SNS::Topic", properties: { DisplayName: name } });
const app = new cdk.App();

fs.mkdirSync("code/empty", { recursive: true });
fs.writeFileSync("code/run.sh", "echo hello", { mode: 0o755 });
fs.writeFileSync("code/Dockerfile", "FROM scratch");
fs.symlinkSync("run.sh", "code/start");
fs.writeFileSync("image.tar", "not really");

const base = new cdk.Stack(app, "Base", { stackName: "the-base" });
topic(base, "fixed");
new files.Asset(base, "Code", { path: "code" });
new images.DockerImageAsset(base, "Image", { directory: "code" });
new images.TarballImageAsset(base, "Tarball", { tarballFile: "image.tar" });

const web = new cdk.Stack(app, "Web", { synthesizer: new cdk.DefaultStackSynthesizer({ bucketPrefix: "team/" }) });
web.addDependency(base);
topic(web, new cdk.CfnParameter(web, "Token", { noEcho: true, default: "" }).valueAsString, "Token topic");
topic(web, new cdk.CfnParameter(web, "Theirs").valueAsString, "Their topic");
topic(web, new cdk.CfnParameter(web, "Link", { default: "none" }).valueAsString, "Link topic");
topic(web, "{{resolve:ssm:/cdk/exports/Web/x}}", "Export topic");
// These three have the same text, so they share one asset.
for (const name of ["a", "b", "floating"]) {
  const child = new cdk.NestedStack(web, name, { parameters: { Name: name } });
  new cdk.CfnParameter(child, "Name");
  topic(child, cdk.Fn.sub("{{resolve:ssm:/app/${Name}}}")).addMetadata("aws:cdk:path", "same");
}
topic(new cdk.NestedStack(new cdk.NestedStack(web, "Outer"), "Inner"), "{{resolve:ssm:/app/deep}}");
topic(new cdk.NestedStack(web, "Plain"), "fixed");

for (const [name, account, region] of [
  ["Here", "123456789012", "us-east-1"],
  ["West", "123456789012", "eu-west-1"],
  ["Foreign", "210987654321", "us-east-1"],
]) {
  topic(new cdk.Stack(app, name, { env: { account, region } }), "{{resolve:ssm:/app/host}}");
}
topic(new cdk.Stack(new cdk.Stage(app, "Prod"), "My api", { stackName: "api" }), "{{resolve:ssm:/app/host}}");
