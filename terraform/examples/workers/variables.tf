variable "env" {
  description = "An environment of params.yaml."
  type        = string
}

variable "region" {
  description = "One of that environment's regions."
  type        = string
  default     = "us-east-1"
}
