Parameters:
  Domain:
    Type: String
  Verbose:
    Type: Boolean
  Owner:
    Type: String
Resources:
  Zone:
    Type: AWS::Route53::HostedZone
    Properties:
      Name: !Ref Domain
  Alarms:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: https://vendor.s3.amazonaws.com/alarms.yaml
Outputs:
  NameServers:
    Value: !GetAtt Zone.NameServers
