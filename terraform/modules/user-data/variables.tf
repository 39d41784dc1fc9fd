variable "user_data" {
  description = "User data in any wrapping: plain text, base64, gzip inside base64, MIME. Null is empty."
  type        = string
  default     = ""
  nullable    = false
}

variable "program" {
  description = "The command that answers the query, with its arguments."
  type        = list(string)
  default     = ["parambridge", "external"]
  nullable    = false

  validation {
    condition     = length(var.program) > 0
    error_message = "program is empty: leave it out, or name the command, as in [\"parambridge\", \"external\"]."
  }
}
