resource "okta_group_role" "read_only" {
  group_id  = okta_group.support.id
  role_type = "READ_ONLY_ADMIN"
}

resource "okta_group_role" "org_admin" {
  group_id  = okta_group.it_admins.id
  role_type = "ORG_ADMIN"
}

resource "okta_group_role" "reports" {
  group_id  = okta_group.finance.id
  role_type = "REPORT_ADMIN"
}
