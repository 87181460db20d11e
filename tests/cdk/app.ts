// Changes to a CDK app, each with a base and a head. stackseam's code goes in at the marks. app.py has the same changes.
// Synthesizes the OUT/CHANGE/SIDE that each argument names.
import * as cdk from "aws-cdk-lib";
import * as cloudfront from "aws-cdk-lib/aws-cloudfront";
import * as origins from "aws-cdk-lib/aws-cloudfront-origins";
import * as iam from "aws-cdk-lib/aws-iam";
import * as route53 from "aws-cdk-lib/aws-route53";
import * as sqs from "aws-cdk-lib/aws-sqs";
import * as ssm from "aws-cdk-lib/aws-ssm";

const env = { account: "111111111111", region: "eu-west-1" };

class Data<T> extends cdk.Stack {
  readonly made: T;

  constructor(app: cdk.App, fill: (stack: cdk.Stack) => T, suffix = "") {
    super(app, `Data${suffix}`, { env });
    this.made = fill(this);
    // MARK Data
  }
}

class Inner<T> extends cdk.NestedStack {
  readonly made: T;

  constructor(parent: cdk.Stack, fill: (stack: cdk.Stack) => T) {
    super(parent, "Inner");
    this.made = fill(this);
    // MARK Inner
  }
}

class Api extends cdk.Stack {
  constructor(app: cdk.App, fill: (stack: cdk.Stack) => unknown, suffix = "") {
    super(app, `Api${suffix}`, { env });
    fill(this);
    // MARK Api
  }
}

function store(stack: cdk.Stack, value: string): void {
  new ssm.StringParameter(stack, "Setting", { stringValue: value });
}

function storeList(stack: cdk.Stack, items: string[]): void {
  // MARK items
  new ssm.StringListParameter(stack, "Settings", { stringListValue: items });
}

// CDK is not told that the attribute is a list, and so passes it on unjoined.
function nameServers(stack: cdk.Stack): string[] {
  return cdk.Token.asList(new route53.CfnHostedZone(stack, "Zone", { name: "example.com" }).getAtt("NameServers"));
}

const changes: Record<string, (app: cdk.App, head: boolean) => void> = {
  library_bump(app) {
    const code = cloudfront.FunctionCode.fromInline("function handler(event) { return event.request; }");
    const edge = new Data(app, (stack) => new cloudfront.Function(stack, "Edge", { code })).made;
    const functionAssociations = [{ function: edge, eventType: cloudfront.FunctionEventType.VIEWER_REQUEST }];
    const defaultBehavior = { origin: new origins.HttpOrigin("origin.example.com"), functionAssociations };
    new Api(app, (stack) => new cloudfront.Distribution(stack, "Cdn", { defaultBehavior }));
  },
  deadly_embrace(app, head) {
    const [jobs, mail] = new Data(app, (stack) => ["Jobs", "Mail"].map((id) => new sqs.Queue(stack, id))).made;
    new Api(app, (stack) => store(stack, head ? jobs.queueUrl : `${jobs.queueUrl} ${mail.queueArn}`));
  },
  one_class_twice(app, head) {
    for (const suffix of ["1", "2"]) {
      const queue = new Data(app, (stack) => new sqs.Queue(stack, "Jobs"), suffix).made;
      new Api(app, (stack) => store(stack, head ? queue.queueArn : queue.queueUrl), suffix);
    }
  },
  renamed_construct(app, head) {
    const props = { fifo: true, retentionPeriod: cdk.Duration.days(2), removalPolicy: cdk.RemovalPolicy.RETAIN };
    const queue = new Data(app, (stack) => new sqs.Queue(stack, head ? "Orders" : "Jobs", props)).made;
    new Api(app, (stack) => store(stack, queue.queueUrl));
  },
  nested_export(app, head) {
    const queue = new Data(app, (data) => new Inner(data, (stack) => new sqs.Queue(stack, "Jobs")).made).made;
    new Api(app, (stack) => store(stack, head ? queue.queueArn : queue.queueUrl));
  },
  strong_to_weak(app, head) {
    app.node.setContext("@aws-cdk/core:defaultCrossStackReferences", head ? "weak" : "strong");
    const queue = new Data(app, (stack) => new sqs.Queue(stack, "Jobs")).made;
    new Api(app, (stack) => store(stack, queue.queueUrl));
  },
  replaced_resource(app, head) {
    const queue = new Data(app, (stack) => new sqs.Queue(stack, "Jobs", { queueName: head ? "orders" : "jobs" })).made;
    new Api(app, (api) => {
      const role = new iam.Role(api, "Role", { assumedBy: new iam.AccountRootPrincipal() });
      const resources = [queue.queueArn, `${queue.queueArn}-dead`];
      role.addToPolicy(new iam.PolicyStatement({ actions: ["sqs:SendMessage"], resources }));
      new Inner(api, (stack) => store(stack, queue.queueUrl));
    });
  },
  moved_export(app, head) {
    const offer = (stack: cdk.Stack) => stack.exportValue(new sqs.Queue(stack, "Jobs").queueUrl, { name: "jobs-url" });
    const data = new Data(app, (stack) => (head ? store(stack, "empty") : offer(stack)));
    const owner = head ? new cdk.Stack(app, "Queues", { env }) : data;
    if (head) offer(owner);
    new Api(app, (stack) => store(stack, cdk.Fn.importValue("jobs-url"))).addDependency(owner);
  },
  list_export(app, head) {
    const data = new Data(app, nameServers);
    new Api(app, (stack) => storeList(stack, head ? data.made : ["none"])).addDependency(data);
  },
  list_from_nested(app, head) {
    new Data(app, (data) => {
      const items = new Inner(data, nameServers).made;
      storeList(data, head ? items : ["none"]);
    });
  },
  list_into_nested(app, head) {
    new Data(app, (data) => {
      const items = new cdk.CfnParameter(data, "Items", { type: "CommaDelimitedList", default: "a,b" }).valueAsList;
      const queues = head ? items : ["none"];
      new Inner(data, (stack) => new sqs.CfnQueuePolicy(stack, "Policy", { queues, policyDocument: {} }));
    });
  },
};

for (const outdir of process.argv.slice(2)) {
  const [change, side] = outdir.split("/").slice(-2);
  const app = new cdk.App({ outdir, context: { change, "aws:cdk:enable-path-metadata": true } });
  changes[change](app, side === "head");
  app.synth();
}
