variable "name" {
  description = "The role's name."
  type        = string
  default     = "parambridge-reader"
  nullable    = false
}

variable "trusted_principal" {
  description = "The ARNs of the roles or users that run parambridge, with commas between."
  type        = string
  default     = null

  validation {
    condition     = var.trusted_principal == null || can(regex("^([0-9]{12}|arn:[a-z-]+:(iam|sts)::[0-9]{12}:[A-Za-z0-9_+=,.@/-]+)(,arn:[a-z-]+:(iam|sts)::[0-9]{12}:[A-Za-z0-9_+=,.@/-]+)*$", var.trusted_principal))
    error_message = "Give the ARNs of roles, users or accounts, with commas between and no wildcard."
  }
}

variable "oidc" {
  description = "Your CI's OIDC provider in this account, and the subjects and the audience of the tokens to trust."
  type = object({
    provider_arn = string
    subjects     = list(string)
    audience     = optional(string, "sts.amazonaws.com")
  })
  default = null

  validation {
    condition     = var.oidc == null || can(regex("^arn:[a-z-]+:iam::[0-9]{12}:oidc-provider/[A-Za-z0-9_./-]+$", var.oidc.provider_arn))
    error_message = "Give `provider_arn` as arn:aws:iam::ACCOUNT:oidc-provider/HOST."
  }

  validation {
    condition     = var.oidc == null || can([for subject in var.oidc.subjects : regex("^[A-Za-z0-9_.:/@+=|-]+( [A-Za-z0-9_.:/@+=|-]+)*$", subject)][0])
    error_message = "Give at least one whole subject, with no wildcard, such as repo:shop/infra:ref:refs/heads/main."
  }

  validation {
    condition     = var.oidc == null || can(regex("^[A-Za-z0-9_.:/@+=|-]+$", var.oidc.audience))
    error_message = "Give one audience, with no wildcard, or leave it out for sts.amazonaws.com."
  }
}

variable "parameter_prefix" {
  description = "The parameters that may be read, such as /shop."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^(/[A-Za-z0-9_.-]+)+$", var.parameter_prefix))
    error_message = "Give a path that starts with a slash and does not end with one, such as /shop."
  }
}

variable "secret_prefix" {
  description = "How the names of the secrets that may be described start, such as shop/."
  type        = string
  nullable    = false

  validation {
    condition     = var.secret_prefix != ""
    error_message = "Give the start of the secrets' names, such as shop/."
  }
}

variable "stack_prefix" {
  description = "How the names of the stacks that may be read start. Empty means every stack."
  type        = string
  default     = ""
  nullable    = false
}

variable "shared_parameters" {
  description = "The ARNs of parameters that other accounts share. Each may end in *."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = can([for arn in var.shared_parameters : regex("^arn:[a-z-]+:ssm:[a-z0-9*-]+:[0-9]{12}:parameter/[A-Za-z0-9_./*-]+$", arn)])
    error_message = "Give each as arn:aws:ssm:REGION:ACCOUNT:parameter/NAME."
  }
}

variable "shared_secrets" {
  description = "The ARNs of secrets that other accounts share. Each may end in *."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = can([for arn in var.shared_secrets : regex("^arn:[a-z-]+:secretsmanager:[a-z0-9*-]+:[0-9]{12}:secret:[A-Za-z0-9_+=.@/*-]+$", arn)])
    error_message = "Give each as arn:aws:secretsmanager:REGION:ACCOUNT:secret:NAME."
  }
}

variable "assumable_roles" {
  description = "Each `role_arn` of the manifest that this role must assume."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = can([for arn in var.assumable_roles : regex("^arn:[a-z-]+:iam::[0-9]{12}:role/[A-Za-z0-9_+=.@/-]+$", arn)])
    error_message = "Give each role's whole ARN, with no wildcard: this role gets whatever those may do."
  }
}

variable "state_bucket" {
  description = "The bucket of Terraform states. Leave it out unless states are in S3, since a state can hold secrets."
  type        = string
  default     = null

  validation {
    condition     = var.state_bucket == null || can(regex("^[^:]+$", var.state_bucket))
    error_message = "Give the bucket's name, not its ARN or its URL."
  }
}

variable "state_key_arn" {
  description = "The ARN of the customer KMS key that encrypts that bucket. Only S3 may decrypt with it."
  type        = string
  default     = null

  validation {
    condition     = var.state_key_arn == null || can(regex("^arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[A-Za-z0-9-]+$", var.state_key_arn))
    error_message = "Give the ARN of a key, not of an alias."
  }
}

variable "state_lock_table" {
  description = "The backend's `dynamodb_table`, from which a root's `cli` reads a state's checksum."
  type        = string
  default     = null

  validation {
    condition     = var.state_lock_table == null || can(regex("^[A-Za-z0-9_.-]+$", var.state_lock_table))
    error_message = "Give the table's name, not its ARN."
  }
}

variable "read_user_data" {
  description = "Whether `userdata decode` may read instances and launch templates."
  type        = bool
  default     = false
  nullable    = false
}
