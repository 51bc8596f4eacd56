resource "terraform_data" "this" {}
resource "terraform_data" "extra" {}

moved {
  from = terraform_data.inner
  to   = terraform_data.this
}
