output "id" {
  description = "The stack's ARN, or its name if it was imported by name."
  value       = aws_cloudformation_stack.this.id
}

output "name" {
  description = "The stack's deployed name."
  value       = aws_cloudformation_stack.this.name
}

output "outputs" {
  description = "The stack's outputs."
  value       = aws_cloudformation_stack.this.outputs
}

output "parameters" {
  description = "The parameters as they are passed. A secret of the manifest is a reference."
  value       = local.parameters
}

output "template_body" {
  description = "The pinned template."
  value       = local.result["template_body"]
}
