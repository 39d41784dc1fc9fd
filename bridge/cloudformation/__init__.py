"""Read, evaluate, bind, pin and lint CloudFormation templates."""
