// One stack owns two CloudFront functions, and another attaches them to its distribution.
const cdk = require("aws-cdk-lib");
const cloudfront = require("aws-cdk-lib/aws-cloudfront");
const origins = require("aws-cdk-lib/aws-cloudfront-origins");

class Shared extends cdk.Stack {
  constructor(scope, id, props) {
    super(scope, id, props);
    this.index = new cloudfront.Function(this, "Index", {
      code: cloudfront.FunctionCode.fromInline(
        "function handler(e) { e.request.uri = e.request.uri.replace(/\\/$/, '/index.html'); return e.request; }",
      ),
    });
    this.headers = new cloudfront.Function(this, "Headers", {
      code: cloudfront.FunctionCode.fromInline(
        "function handler(e) { e.response.headers['x-frame-options'] = { value: 'DENY' }; return e.response; }",
      ),
    });
  }
}

class Site extends cdk.Stack {
  constructor(scope, id, { shared, ...props }) {
    super(scope, id, props);
    new cloudfront.Distribution(this, "Cdn", {
      defaultBehavior: {
        origin: new origins.HttpOrigin("origin.example.com"),
        functionAssociations: [
          { function: shared.index, eventType: cloudfront.FunctionEventType.VIEWER_REQUEST },
          { function: shared.headers, eventType: cloudfront.FunctionEventType.VIEWER_RESPONSE },
        ],
      },
    });
  }
}

const app = new cdk.App({ context: { "aws:cdk:enable-path-metadata": true } });
const env = { account: "111111111111", region: "us-east-1" };
new Site(app, "Site", { env, shared: new Shared(app, "Shared", { env }) });
app.synth();
