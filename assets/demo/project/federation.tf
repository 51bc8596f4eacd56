resource "pingfederate_idp_adapter" "identifier" {
  adapter_id = "identifierFirst"
  name       = "Identifier first"
  plugin_descriptor_ref = {
    id = "com.pingidentity.adapters.identifierfirst.idp.IdentifierFirstAdapter"
  }
  configuration = { fields = [{ name = "Maximum Identifiers Count", value = "5" }] }
  attribute_mapping = {
    attribute_contract_fulfillment = { username = { source = { type = "ADAPTER" }, value = "username" } }
  }
}

resource "pingfederate_idp_adapter" "password" {
  adapter_id            = "passwordForm"
  name                  = "Password form"
  plugin_descriptor_ref = { id = "com.pingidentity.adapters.htmlform.idp.HtmlFormIdpAuthnAdapter" }
  configuration         = { fields = [{ name = "Challenge Retries", value = "3" }] }
  attribute_mapping = {
    attribute_contract_fulfillment = { username = { source = { type = "ADAPTER" }, value = "username" } }
  }
}

resource "pingfederate_idp_adapter" "push" {
  adapter_id            = "pushApproval"
  name                  = "Push approval"
  plugin_descriptor_ref = { id = "com.example.adapters.PushAdapter" }
  configuration         = { fields = [{ name = "Timeout", value = "60" }] }
  attribute_mapping = {
    attribute_contract_fulfillment = { username = { source = { type = "ADAPTER" }, value = "username" } }
  }
}

resource "pingfederate_idp_adapter" "backup_code" {
  adapter_id            = "backupCode"
  name                  = "Backup code"
  plugin_descriptor_ref = { id = "com.example.adapters.BackupCodeAdapter" }
  configuration         = { fields = [{ name = "Attempts", value = "3" }] }
  attribute_mapping = {
    attribute_contract_fulfillment = { username = { source = { type = "ADAPTER" }, value = "username" } }
  }
}

resource "pingfederate_authentication_selector" "office" {
  selector_id           = "officeNetwork"
  name                  = "Office network"
  plugin_descriptor_ref = { id = "com.pingidentity.pf.selectors.cidr.CIDRAdapterSelector" }
  configuration         = { fields = [{ name = "Result Attribute Name", value = "network" }] }
}

resource "pingfederate_authentication_policy_contract" "partner" {
  contract_id         = "partner"
  name                = "Partner"
  extended_attributes = [{ name = "assurance" }]
}

resource "pingfederate_authentication_policies_fragment" "step_up" {
  fragment_id = "stepUp"
  name        = "Step up"
  description = "A second factor, with a way back in"
  outputs     = { id = pingfederate_authentication_policy_contract.partner.id }
  root_node = {
    action = {
      authn_selector_policy_action = {
        authentication_selector_ref = { id = pingfederate_authentication_selector.office.id }
      }
    }
    children = [
      {
        action = {
          authn_source_policy_action = {
            context = "No"
            authentication_source = {
              type       = "IDP_ADAPTER"
              source_ref = { id = pingfederate_idp_adapter.push.id }
            }
          }
        }
        children = [
          {
            action = {
              authn_source_policy_action = {
                context = "Fail"
                authentication_source = {
                  type       = "IDP_ADAPTER"
                  source_ref = { id = pingfederate_idp_adapter.backup_code.id }
                }
              }
            }
            children = [
              { action = { done_policy_action = { context = "Fail" } } },
              {
                action = {
                  apc_mapping_policy_action = {
                    context                            = "Success"
                    authentication_policy_contract_ref = { id = pingfederate_authentication_policy_contract.partner.id }
                    attribute_mapping = {
                      attribute_contract_fulfillment = {
                        subject = {
                          source = { type = "ADAPTER", id = pingfederate_idp_adapter.backup_code.id }
                          value  = "username"
                        }
                        assurance = { source = { type = "TEXT" }, value = "low" }
                      }
                    }
                  }
                }
              },
            ]
          },
          {
            action = {
              apc_mapping_policy_action = {
                context                            = "Success"
                authentication_policy_contract_ref = { id = pingfederate_authentication_policy_contract.partner.id }
                attribute_mapping = {
                  attribute_contract_fulfillment = {
                    subject = {
                      source = { type = "ADAPTER", id = pingfederate_idp_adapter.push.id }
                      value  = "username"
                    }
                    assurance = { source = { type = "TEXT" }, value = "high" }
                  }
                }
              }
            }
          },
        ]
      },
      {
        action = {
          authn_source_policy_action = {
            context = "Yes"
            authentication_source = {
              type       = "IDP_ADAPTER"
              source_ref = { id = pingfederate_idp_adapter.push.id }
            }
          }
        }
        children = [
          { action = { done_policy_action = { context = "Fail" } } },
          {
            action = {
              apc_mapping_policy_action = {
                context                            = "Success"
                authentication_policy_contract_ref = { id = pingfederate_authentication_policy_contract.partner.id }
                attribute_mapping = {
                  attribute_contract_fulfillment = {
                    subject = {
                      source = { type = "ADAPTER", id = pingfederate_idp_adapter.push.id }
                      value  = "username"
                    }
                    assurance = { source = { type = "TEXT" }, value = "high" }
                  }
                }
              }
            }
          },
        ]
      },
    ]
  }
}

resource "pingfederate_authentication_policies" "sso" {
  fail_if_no_selection    = false
  tracked_http_parameters = ["login_hint", "ui_locales"]
  authn_selection_trees = [
    {
      id                      = "partnerSignOn"
      name                    = "Partner sign-on"
      enabled                 = true
      handle_failures_locally = false
      root_node = {
        action = {
          authn_selector_policy_action = {
            authentication_selector_ref = { id = pingfederate_authentication_selector.office.id }
          }
        }
        children = [
          {
            action = {
              authn_source_policy_action = {
                context = "No"
                authentication_source = {
                  type       = "IDP_ADAPTER"
                  source_ref = { id = pingfederate_idp_adapter.identifier.id }
                }
              }
            }
            children = [
              { action = { done_policy_action = { context = "Fail" } } },
              {
                action = {
                  authn_source_policy_action = {
                    context = "Success"
                    authentication_source = {
                      type       = "IDP_ADAPTER"
                      source_ref = { id = pingfederate_idp_adapter.password.id }
                    }
                  }
                }
                children = [
                  { action = { done_policy_action = { context = "Fail" } } },
                  {
                    action = {
                      fragment_policy_action = {
                        context  = "Success"
                        fragment = { id = pingfederate_authentication_policies_fragment.step_up.id }
                      }
                    }
                    children = [
                      { action = { restart_policy_action = { context = "Fail" } } },
                      {
                        action = {
                          apc_mapping_policy_action = {
                            context                            = "Success"
                            authentication_policy_contract_ref = { id = pingfederate_authentication_policy_contract.partner.id }
                            attribute_mapping = {
                              attribute_contract_fulfillment = {
                                subject = {
                                  source = { type = "ADAPTER", id = pingfederate_idp_adapter.password.id }
                                  value  = "username"
                                }
                                assurance = { source = { type = "TEXT" }, value = "high" }
                              }
                            }
                          }
                        }
                      },
                    ]
                  },
                ]
              },
            ]
          },
          {
            action = {
              authn_source_policy_action = {
                context = "Yes"
                authentication_source = {
                  type       = "IDP_ADAPTER"
                  source_ref = { id = pingfederate_idp_adapter.password.id }
                }
              }
            }
            children = [
              { action = { done_policy_action = { context = "Fail" } } },
              {
                action = {
                  apc_mapping_policy_action = {
                    context                            = "Success"
                    authentication_policy_contract_ref = { id = pingfederate_authentication_policy_contract.partner.id }
                    attribute_mapping = {
                      attribute_contract_fulfillment = {
                        subject = {
                          source = { type = "ADAPTER", id = pingfederate_idp_adapter.password.id }
                          value  = "username"
                        }
                        assurance = { source = { type = "TEXT" }, value = "low" }
                      }
                    }
                  }
                }
              },
            ]
          },
        ]
      }
    },
  ]
}
