resource "terraform_data" "only_in_opentofu" {
  input = "read"
}
