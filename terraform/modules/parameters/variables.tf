variable "env" {
  description = "An environment of the manifest."
  type        = string
  nullable    = false

  validation {
    condition     = var.env != ""
    error_message = "The env must name one of the manifest's environments; `parambridge targets` lists them."
  }
}

variable "region" {
  description = "One of the environment's regions. Needed where it has several."
  type        = string
  default     = null
}

variable "manifest" {
  description = "The manifest's path. By default, the nearest params.yaml upward from where Terraform runs."
  type        = string
  default     = null
}

variable "keys" {
  description = "Keys or globs to read. By default, the root's keys, or all but other deployments' outputs and exports."
  type        = list(string)
  default     = null

  validation {
    condition     = var.keys == null ? true : length(var.keys) > 0
    error_message = "An empty list of keys would read every key. Name some, or set keys to null."
  }

  validation {
    condition     = var.keys == null ? true : alltrue([for key in var.keys : can(regex("^[^,\\s]+$", key))])
    error_message = "Write one key or glob in each item, with no comma or space."
  }
}

variable "root" {
  description = "A root under `terraform:` in the manifest, whose keys are read."
  type        = string
  default     = null
}

variable "account" {
  description = "The provider's account. The read is refused if the manifest, the lock or the credentials are of another."
  type        = string
  default     = null

  validation {
    condition     = var.account == null ? true : can(regex("^([0-9]{12})?$", var.account))
    error_message = "The account must be 12 digits, in quotes. Pass data.aws_caller_identity.current.account_id."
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
