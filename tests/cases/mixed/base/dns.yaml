Parameters:
  Domain:
    Type: String
  Verbose:
    Type: Boolean
Resources:
  Zone:
    Type: AWS::Route53::HostedZone
    Properties:
      Name: !Ref Domain
Outputs:
  ZoneId:
    Value: !Ref Zone
    Export:
      Name: legacy-ZoneId
