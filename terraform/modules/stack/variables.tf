variable "env" {
  description = "An environment of the manifest."
  type        = string
  nullable    = false

  validation {
    condition     = var.env != ""
    error_message = "The env must name one of the manifest's environments; `parambridge targets` lists them."
  }
}

variable "stack" {
  description = "A stack's key under `stacks:` in the manifest."
  type        = string
  nullable    = false

  validation {
    condition     = var.stack != ""
    error_message = "The stack must be one of the keys under `stacks:` in the manifest."
  }
}

variable "region" {
  description = "The region that the provider must be in. By default, the provider's, which must be one of the environment's."
  type        = string
  default     = null
}

variable "manifest" {
  description = "The manifest's path. By default, the nearest params.yaml upward from where Terraform runs."
  type        = string
  default     = null
}

variable "account" {
  description = "The account that the provider must be in. The provider's is always held against the manifest, the lock and the credentials."
  type        = string
  default     = null

  validation {
    condition     = var.account == null ? true : can(regex("^([0-9]{12})?$", var.account))
    error_message = "The account must be 12 digits, in quotes."
  }
}

variable "frozen" {
  description = "Read the lock alone, with no call to AWS. Published values may then be old, and nothing is checked."
  type        = bool
  default     = false
  nullable    = false
}

variable "program" {
  description = "The command that answers the query."
  type        = list(string)
  default     = ["parambridge", "external"]
  nullable    = false

  validation {
    condition     = length(var.program) > 0
    error_message = "The program needs a command, such as [\"parambridge\", \"external\"]."
  }
}

variable "parameters" {
  description = "Template parameters to set in place of the manifest's values. Pins that depend on one follow it."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for text in values(var.parameters) : text != null])
    error_message = "A parameter cannot be null. Leave it out to take the manifest's value."
  }
}

variable "capabilities" {
  description = "What the template may do, such as CAPABILITY_IAM."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(setsubtract(var.capabilities, ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"])) == 0
    error_message = "Choose from CAPABILITY_IAM, CAPABILITY_NAMED_IAM and CAPABILITY_AUTO_EXPAND."
  }
}

variable "tags" {
  description = "The stack's tags."
  type        = map(string)
  default     = null
}

variable "iam_role_arn" {
  description = "The role that CloudFormation assumes."
  type        = string
  default     = null
}

variable "notification_arns" {
  description = "SNS topics for the stack's events."
  type        = set(string)
  default     = null
}

variable "policy_body" {
  description = "The stack policy, as JSON."
  type        = string
  default     = null
}

variable "on_failure" {
  description = "What CloudFormation does if creation fails. A later change is ignored."
  type        = string
  default     = null

  validation {
    condition     = var.on_failure == null ? true : contains(["ROLLBACK", "DELETE", "DO_NOTHING"], var.on_failure)
    error_message = "Choose from ROLLBACK, DELETE and DO_NOTHING."
  }
}

variable "timeout_in_minutes" {
  description = "How long CloudFormation lets creation take. A later change is ignored."
  type        = number
  default     = null
}

variable "timeouts" {
  description = "How long Terraform waits for each operation, such as \"1h\"."
  type        = object({ create = optional(string), update = optional(string), delete = optional(string) })
  default     = {}
  nullable    = false
}
