# cfn/reader-role.yaml in parambridge's repository makes the same role.

data "aws_caller_identity" "provider" {}

data "aws_partition" "provider" {}

locals {
  arn     = "arn:${data.aws_partition.provider.partition}"
  account = data.aws_caller_identity.provider.account_id

  # A role's name may hold a comma, but no colon.
  trusted_principals = [for principals in var.trusted_principal[*] : {
    Effect    = "Allow"
    Principal = { AWS = split(" ", replace(principals, ",arn:", " arn:")) }
    Action    = "sts:AssumeRole"
  }]

  trusted_providers = [for oidc in var.oidc[*] : {
    Effect    = "Allow"
    Principal = { Federated = oidc.provider_arn }
    Action    = "sts:AssumeRoleWithWebIdentity"
    Condition = {
      StringEquals = {
        "${split(":oidc-provider/", oidc.provider_arn)[1]}:aud" = oidc.audience
        "${split(":oidc-provider/", oidc.provider_arn)[1]}:sub" = oidc.subjects
      }
    }
  }]

  # A statement with no resource is left out of the policy.
  statements = [
    {
      Effect = "Allow"
      Action = ["ssm:GetParameterHistory", "ssm:GetParameters", "ssm:GetParametersByPath"]
      Resource = [
        "${local.arn}:ssm:*:${local.account}:parameter${var.parameter_prefix}",
        "${local.arn}:ssm:*:${local.account}:parameter${var.parameter_prefix}/*",
        "${local.arn}:ssm:*::parameter/aws/service/*",
      ]
    },
    {
      Effect   = "Allow"
      Action   = ["secretsmanager:DescribeSecret", "secretsmanager:ListSecretVersionIds"]
      Resource = ["${local.arn}:secretsmanager:*:${local.account}:secret:${var.secret_prefix}*"]
    },
    {
      Effect   = "Allow"
      Action   = ["cloudformation:DescribeStacks", "cloudformation:GetTemplate", "cloudformation:ListStackResources"]
      Resource = ["${local.arn}:cloudformation:*:${local.account}:stack/${var.stack_prefix}*"]
    },
    # These take no narrower resource.
    {
      Effect   = "Allow"
      Action   = ["cloudformation:ListExports", "ec2:DescribeImages", "lambda:ListLayerVersions"]
      Resource = ["*"]
    },
    # AWS's own key for Parameter Store lets any reader decrypt, unless that is denied.
    {
      Effect    = "Deny"
      Action    = ["kms:Decrypt"]
      Resource  = ["*"]
      Condition = { StringLike = { "kms:ViaService" = "ssm.*" } }
    },
    {
      Effect   = "Allow"
      Action   = ["ssm:GetParameterHistory", "ssm:GetParameters"]
      Resource = var.shared_parameters
    },
    {
      Effect   = "Allow"
      Action   = ["secretsmanager:DescribeSecret", "secretsmanager:ListSecretVersionIds"]
      Resource = var.shared_secrets
    },
    {
      Effect   = "Allow"
      Action   = ["sts:AssumeRole"]
      Resource = var.assumable_roles
    },
    {
      Effect   = "Allow"
      Action   = ["s3:GetObject"]
      Resource = formatlist("${local.arn}:s3:::%s/*", var.state_bucket[*])
    },
    # Without this, S3 answers "access denied" for a state that does not exist yet.
    {
      Effect   = "Allow"
      Action   = ["s3:ListBucket"]
      Resource = formatlist("${local.arn}:s3:::%s", var.state_bucket[*])
    },
    {
      Effect    = "Allow"
      Action    = ["kms:Decrypt"]
      Resource  = var.state_key_arn[*]
      Condition = { StringLike = { "kms:ViaService" = "s3.*" } }
    },
    {
      Effect   = "Allow"
      Action   = ["dynamodb:GetItem"]
      Resource = formatlist("${local.arn}:dynamodb:*:${local.account}:table/%s", var.state_lock_table[*])
    },
    {
      Effect   = "Allow"
      Action   = ["ec2:DescribeInstanceAttribute", "ec2:DescribeLaunchTemplateVersions"]
      Resource = var.read_user_data ? ["*"] : []
    },
  ]
}

resource "aws_iam_role" "this" {
  name        = var.name
  description = "The role that parambridge reads with."
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = flatten([local.trusted_principals, local.trusted_providers])
  })

  lifecycle {
    precondition {
      condition     = var.trusted_principal != null || var.oidc != null
      error_message = "Nobody could use this role. Give `trusted_principal`, `oidc` or both."
    }
  }
}

resource "aws_iam_role_policy" "read" {
  name = "read"
  role = aws_iam_role.this.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for statement in local.statements : statement if length(statement.Resource) > 0]
  })
}
