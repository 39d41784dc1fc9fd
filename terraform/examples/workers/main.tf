provider "aws" {
  region = var.region
}

data "aws_caller_identity" "current" {}

module "params" {
  source  = "../../modules/parameters"
  env     = var.env
  region  = var.region
  root    = "workers"
  account = data.aws_caller_identity.current.account_id
}

resource "aws_security_group" "workers" {
  name = "shop-${var.env}-workers"

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = module.params.lists["AllowedIps"]
  }
}

resource "aws_launch_template" "workers" {
  name                   = "shop-${var.env}-workers"
  instance_type          = module.params.values["InstanceType"]
  user_data              = module.params.user_data_base64["Boot"]
  vpc_security_group_ids = [aws_security_group.workers.id]
}
