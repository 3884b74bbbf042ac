"""The addresses of the settings pages. All under `settings/` are for a project's admins."""

from django.urls import include, path

from dashboard.web.settings import forge, general, notifications, people, traffic

_for_admins = [
    path("added", general.added, name="added"),
    path("rename", general.rename, name="rename_project"),
    path("delete", general.delete, name="delete_project"),
    path("forge", forge.show, name="forge"),
    path("forge/connect", forge.connect, name="connect_forge"),
    path("forge/test", forge.test, name="test_forge"),
    path("forge/disconnect", forge.disconnect, name="disconnect_forge"),
    path("forge/rotate", forge.rotate, name="rotate_secret"),
    path("members", people.show_members, name="members"),
    path("members/grant", people.grant, name="grant_role"),
    path("members/<int:member_id>/remove", people.remove, name="remove_member"),
    path("tokens", people.show_tokens, name="tokens"),
    path("tokens/issue", people.issue, name="issue_token"),
    path("tokens/<int:token_id>/revoke", people.revoke, name="revoke_token"),
    path("notifications", notifications.show, name="notifications"),
    path("notifications/add", notifications.add, name="add_channel"),
    path("notifications/<int:channel_id>/test", notifications.test, name="test_channel"),
    path("notifications/<int:channel_id>/remove", notifications.remove, name="remove_channel"),
    path("notifications/<int:notification_id>/resend", notifications.send_again, name="resend"),
    path("deliveries", traffic.show_deliveries, name="deliveries"),
    path("deliveries/<int:delivery_id>/replay", traffic.replay_delivery, name="replay_delivery"),
    path("outbox", traffic.show_outbox, name="outbox"),
    path("outbox/<int:post_id>/replay", traffic.replay_post, name="replay_post"),
    path("audit", general.audit, name="audit"),
]

urlpatterns = [
    path("new", general.new_project, name="new_project"),
    path("<slug:slug>/settings", general.edit, name="settings"),
    path("<slug:slug>/settings/", include(_for_admins)),
]
