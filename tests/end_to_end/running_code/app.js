const cdk = require("aws-cdk-lib");
const apigateway = require("aws-cdk-lib/aws-apigateway");
const dynamodb = require("aws-cdk-lib/aws-dynamodb");
const ecs = require("aws-cdk-lib/aws-ecs");
const iam = require("aws-cdk-lib/aws-iam");
const lambda = require("aws-cdk-lib/aws-lambda");
const { Secret } = require("aws-cdk-lib/aws-secretsmanager");
const sqs = require("aws-cdk-lib/aws-sqs");
const { StringParameter } = require("aws-cdk-lib/aws-ssm");

const stack = new cdk.Stack(new cdk.App(), "app-prod");
const reference = (name) => new cdk.CfnDynamicReference(cdk.CfnDynamicReferenceService.SSM, name).toString();
const role = iam.Role.fromRoleArn(stack, "Role", "arn:aws:iam::000000000000:role/app", { mutable: false });
const host = StringParameter.fromStringParameterName(stack, "Host", "/app/host");
const token = Secret.fromSecretNameV2(stack, "Token", "app/token");
const password = Secret.fromSecretNameV2(stack, "Password", "app/password");

const queue = new sqs.CfnQueue(stack, "Queue", {
  queueName: reference("/app/queue"),
  visibilityTimeout: cdk.Token.asNumber(reference("/app/timeout")),
});
new dynamodb.Table(stack, "Table", {
  tableName: cdk.SecretValue.secretsManager("app/store", { jsonField: "table" }).unsafeUnwrap(),
  partitionKey: { name: "id", type: dynamodb.AttributeType.STRING },
});

const define = (functionName, environment) =>
  new lambda.Function(stack, functionName, {
    functionName,
    environment,
    role,
    runtime: lambda.Runtime.PYTHON_3_12,
    handler: "index.handler",
    code: lambda.Code.fromInline("def handler(event, context): pass"),
  });
const live = define("orders", {
  HOST: host.stringValue,
  TOKEN: token.secretValue.unsafeUnwrap(),
  PASSWORD: password.secretValue.unsafeUnwrap(),
}).addAlias("live");
const hook = define("hook", { TIMEOUT: reference("/app/timeout") });

new ecs.FargateTaskDefinition(stack, "Web", { family: "web", taskRole: role, executionRole: role }).addContainer("web", {
  image: ecs.ContainerImage.fromRegistry("nginx"),
  secrets: {
    HOST: ecs.Secret.fromSsmParameter(host),
    TOKEN: ecs.Secret.fromSecretsManager(token),
    PASSWORD: ecs.Secret.fromSecretsManager(password),
  },
});

const api = new apigateway.RestApi(stack, "shop", { cloudWatchRole: false, deployOptions: { stageName: "live" } });
api.root.addMethod("GET", new apigateway.HttpIntegration(`https://${host.stringValue}/${token.secretValue.unsafeUnwrap()}`));

const exported = { queue: queue.attrArn, alias: live.functionArn, api: api.restApiId, version: hook.currentVersion.functionArn };
for (const [name, value] of Object.entries(exported)) stack.exportValue(value, { name });
