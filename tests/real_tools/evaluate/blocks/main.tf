# Only planned, so no server is needed.
terraform {
  required_providers {
    postgresql = { source = "hashicorp/postgresql" }
  }
}

provider "postgresql" {
  host             = "127.0.0.1"
  port             = 1
  expected_version = "16.0.0"
}

resource "postgresql_function" "this" {
  for_each = { none = {}, two = { b = "text", a = "int" } }
  name     = each.key
  body     = "SELECT 1"

  arg {
    name = "first"
    type = "bool"
  }

  dynamic "arg" {
    for_each = each.value
    content {
      name = arg.key
      type = arg.value
    }
  }

  dynamic "arg" {
    for_each = toset(["z", "y"])
    iterator = letter
    content {
      name = "${letter.key}${letter.value}"
      type = "text"
    }
  }
}

resource "postgresql_function" "overridden" {
  name = "overridden"
  body = "SELECT 1"

  dynamic "arg" {
    for_each = ["replaced"]
    content { type = arg.value }
  }
}
