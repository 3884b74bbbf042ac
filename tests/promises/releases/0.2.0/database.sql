BEGIN TRANSACTION;
CREATE TABLE "account_emailaddress" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "verified" bool NOT NULL, "primary" bool NOT NULL, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "email" varchar(254) NOT NULL);
CREATE TABLE "account_emailconfirmation" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "created" datetime NOT NULL, "sent" datetime NULL, "key" varchar(64) NOT NULL UNIQUE, "email_address_id" integer NOT NULL REFERENCES "account_emailaddress" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "accounts_cache" (
    "cache_key" varchar(255) NOT NULL PRIMARY KEY,
    "value" text NOT NULL,
    "expires" datetime NOT NULL
);
CREATE TABLE "auth_group" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(150) NOT NULL UNIQUE);
CREATE TABLE "auth_group_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_permission" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "content_type_id" integer NOT NULL REFERENCES "django_content_type" ("id") DEFERRABLE INITIALLY DEFERRED, "codename" varchar(100) NOT NULL, "name" varchar(255) NOT NULL);
INSERT INTO "auth_permission" VALUES(1,1,'add_project','Can add project');
INSERT INTO "auth_permission" VALUES(2,1,'change_project','Can change project');
INSERT INTO "auth_permission" VALUES(3,1,'delete_project','Can delete project');
INSERT INTO "auth_permission" VALUES(4,1,'view_project','Can view project');
INSERT INTO "auth_permission" VALUES(5,2,'add_commit','Can add commit');
INSERT INTO "auth_permission" VALUES(6,2,'change_commit','Can change commit');
INSERT INTO "auth_permission" VALUES(7,2,'delete_commit','Can delete commit');
INSERT INTO "auth_permission" VALUES(8,2,'view_commit','Can view commit');
INSERT INTO "auth_permission" VALUES(9,3,'add_pull','Can add pull');
INSERT INTO "auth_permission" VALUES(10,3,'change_pull','Can change pull');
INSERT INTO "auth_permission" VALUES(11,3,'delete_pull','Can delete pull');
INSERT INTO "auth_permission" VALUES(12,3,'view_pull','Can view pull');
INSERT INTO "auth_permission" VALUES(13,4,'add_auditentry','Can add audit entry');
INSERT INTO "auth_permission" VALUES(14,4,'change_auditentry','Can change audit entry');
INSERT INTO "auth_permission" VALUES(15,4,'delete_auditentry','Can delete audit entry');
INSERT INTO "auth_permission" VALUES(16,4,'view_auditentry','Can view audit entry');
INSERT INTO "auth_permission" VALUES(17,5,'add_token','Can add token');
INSERT INTO "auth_permission" VALUES(18,5,'change_token','Can change token');
INSERT INTO "auth_permission" VALUES(19,5,'delete_token','Can delete token');
INSERT INTO "auth_permission" VALUES(20,5,'view_token','Can view token');
INSERT INTO "auth_permission" VALUES(21,6,'add_member','Can add member');
INSERT INTO "auth_permission" VALUES(22,6,'change_member','Can change member');
INSERT INTO "auth_permission" VALUES(23,6,'delete_member','Can delete member');
INSERT INTO "auth_permission" VALUES(24,6,'view_member','Can view member');
INSERT INTO "auth_permission" VALUES(25,7,'add_activity','Can add activity');
INSERT INTO "auth_permission" VALUES(26,7,'change_activity','Can change activity');
INSERT INTO "auth_permission" VALUES(27,7,'delete_activity','Can delete activity');
INSERT INTO "auth_permission" VALUES(28,7,'view_activity','Can view activity');
INSERT INTO "auth_permission" VALUES(29,8,'add_machine','Can add machine');
INSERT INTO "auth_permission" VALUES(30,8,'change_machine','Can change machine');
INSERT INTO "auth_permission" VALUES(31,8,'delete_machine','Can delete machine');
INSERT INTO "auth_permission" VALUES(32,8,'view_machine','Can view machine');
INSERT INTO "auth_permission" VALUES(33,9,'add_suite','Can add suite');
INSERT INTO "auth_permission" VALUES(34,9,'change_suite','Can change suite');
INSERT INTO "auth_permission" VALUES(35,9,'delete_suite','Can delete suite');
INSERT INTO "auth_permission" VALUES(36,9,'view_suite','Can view suite');
INSERT INTO "auth_permission" VALUES(37,10,'add_run','Can add run');
INSERT INTO "auth_permission" VALUES(38,10,'change_run','Can change run');
INSERT INTO "auth_permission" VALUES(39,10,'delete_run','Can delete run');
INSERT INTO "auth_permission" VALUES(40,10,'view_run','Can view run');
INSERT INTO "auth_permission" VALUES(41,11,'add_case','Can add case');
INSERT INTO "auth_permission" VALUES(42,11,'change_case','Can change case');
INSERT INTO "auth_permission" VALUES(43,11,'delete_case','Can delete case');
INSERT INTO "auth_permission" VALUES(44,11,'view_case','Can view case');
INSERT INTO "auth_permission" VALUES(45,12,'add_result','Can add result');
INSERT INTO "auth_permission" VALUES(46,12,'change_result','Can change result');
INSERT INTO "auth_permission" VALUES(47,12,'delete_result','Can delete result');
INSERT INTO "auth_permission" VALUES(48,12,'view_result','Can view result');
INSERT INTO "auth_permission" VALUES(49,13,'add_artifact','Can add artifact');
INSERT INTO "auth_permission" VALUES(50,13,'change_artifact','Can change artifact');
INSERT INTO "auth_permission" VALUES(51,13,'delete_artifact','Can delete artifact');
INSERT INTO "auth_permission" VALUES(52,13,'view_artifact','Can view artifact');
INSERT INTO "auth_permission" VALUES(53,14,'add_runner','Can add runner');
INSERT INTO "auth_permission" VALUES(54,14,'change_runner','Can change runner');
INSERT INTO "auth_permission" VALUES(55,14,'delete_runner','Can delete runner');
INSERT INTO "auth_permission" VALUES(56,14,'view_runner','Can view runner');
INSERT INTO "auth_permission" VALUES(57,15,'add_trial','Can add trial');
INSERT INTO "auth_permission" VALUES(58,15,'change_trial','Can change trial');
INSERT INTO "auth_permission" VALUES(59,15,'delete_trial','Can delete trial');
INSERT INTO "auth_permission" VALUES(60,15,'view_trial','Can view trial');
INSERT INTO "auth_permission" VALUES(61,16,'add_job','Can add job');
INSERT INTO "auth_permission" VALUES(62,16,'change_job','Can change job');
INSERT INTO "auth_permission" VALUES(63,16,'delete_job','Can delete job');
INSERT INTO "auth_permission" VALUES(64,16,'view_job','Can view job');
INSERT INTO "auth_permission" VALUES(65,17,'add_presence','Can add presence');
INSERT INTO "auth_permission" VALUES(66,17,'change_presence','Can change presence');
INSERT INTO "auth_permission" VALUES(67,17,'delete_presence','Can delete presence');
INSERT INTO "auth_permission" VALUES(68,17,'view_presence','Can view presence');
INSERT INTO "auth_permission" VALUES(69,18,'add_merge','Can add merge');
INSERT INTO "auth_permission" VALUES(70,18,'change_merge','Can change merge');
INSERT INTO "auth_permission" VALUES(71,18,'delete_merge','Can delete merge');
INSERT INTO "auth_permission" VALUES(72,18,'view_merge','Can view merge');
INSERT INTO "auth_permission" VALUES(73,19,'add_withdrawal','Can add withdrawal');
INSERT INTO "auth_permission" VALUES(74,19,'change_withdrawal','Can change withdrawal');
INSERT INTO "auth_permission" VALUES(75,19,'delete_withdrawal','Can delete withdrawal');
INSERT INTO "auth_permission" VALUES(76,19,'view_withdrawal','Can view withdrawal');
INSERT INTO "auth_permission" VALUES(77,20,'add_logchunk','Can add log chunk');
INSERT INTO "auth_permission" VALUES(78,20,'change_logchunk','Can change log chunk');
INSERT INTO "auth_permission" VALUES(79,20,'delete_logchunk','Can delete log chunk');
INSERT INTO "auth_permission" VALUES(80,20,'view_logchunk','Can view log chunk');
INSERT INTO "auth_permission" VALUES(81,21,'add_storedverdict','Can add stored verdict');
INSERT INTO "auth_permission" VALUES(82,21,'change_storedverdict','Can change stored verdict');
INSERT INTO "auth_permission" VALUES(83,21,'delete_storedverdict','Can delete stored verdict');
INSERT INTO "auth_permission" VALUES(84,21,'view_storedverdict','Can view stored verdict');
INSERT INTO "auth_permission" VALUES(85,22,'add_exemption','Can add exemption');
INSERT INTO "auth_permission" VALUES(86,22,'change_exemption','Can change exemption');
INSERT INTO "auth_permission" VALUES(87,22,'delete_exemption','Can delete exemption');
INSERT INTO "auth_permission" VALUES(88,22,'view_exemption','Can view exemption');
INSERT INTO "auth_permission" VALUES(89,23,'add_storedfinding','Can add stored finding');
INSERT INTO "auth_permission" VALUES(90,23,'change_storedfinding','Can change stored finding');
INSERT INTO "auth_permission" VALUES(91,23,'delete_storedfinding','Can delete stored finding');
INSERT INTO "auth_permission" VALUES(92,23,'view_storedfinding','Can view stored finding');
INSERT INTO "auth_permission" VALUES(93,24,'add_scan','Can add scan');
INSERT INTO "auth_permission" VALUES(94,24,'change_scan','Can change scan');
INSERT INTO "auth_permission" VALUES(95,24,'delete_scan','Can delete scan');
INSERT INTO "auth_permission" VALUES(96,24,'view_scan','Can view scan');
INSERT INTO "auth_permission" VALUES(97,25,'add_shift','Can add shift');
INSERT INTO "auth_permission" VALUES(98,25,'change_shift','Can change shift');
INSERT INTO "auth_permission" VALUES(99,25,'delete_shift','Can delete shift');
INSERT INTO "auth_permission" VALUES(100,25,'view_shift','Can view shift');
INSERT INTO "auth_permission" VALUES(101,26,'add_bisectstep','Can add bisect step');
INSERT INTO "auth_permission" VALUES(102,26,'change_bisectstep','Can change bisect step');
INSERT INTO "auth_permission" VALUES(103,26,'delete_bisectstep','Can delete bisect step');
INSERT INTO "auth_permission" VALUES(104,26,'view_bisectstep','Can view bisect step');
INSERT INTO "auth_permission" VALUES(105,27,'add_connection','Can add connection');
INSERT INTO "auth_permission" VALUES(106,27,'change_connection','Can change connection');
INSERT INTO "auth_permission" VALUES(107,27,'delete_connection','Can delete connection');
INSERT INTO "auth_permission" VALUES(108,27,'view_connection','Can view connection');
INSERT INTO "auth_permission" VALUES(109,28,'add_delivery','Can add delivery');
INSERT INTO "auth_permission" VALUES(110,28,'change_delivery','Can change delivery');
INSERT INTO "auth_permission" VALUES(111,28,'delete_delivery','Can delete delivery');
INSERT INTO "auth_permission" VALUES(112,28,'view_delivery','Can view delivery');
INSERT INTO "auth_permission" VALUES(113,29,'add_post','Can add post');
INSERT INTO "auth_permission" VALUES(114,29,'change_post','Can change post');
INSERT INTO "auth_permission" VALUES(115,29,'delete_post','Can delete post');
INSERT INTO "auth_permission" VALUES(116,29,'view_post','Can view post');
INSERT INTO "auth_permission" VALUES(117,30,'add_headhistory','Can add head history');
INSERT INTO "auth_permission" VALUES(118,30,'change_headhistory','Can change head history');
INSERT INTO "auth_permission" VALUES(119,30,'delete_headhistory','Can delete head history');
INSERT INTO "auth_permission" VALUES(120,30,'view_headhistory','Can view head history');
INSERT INTO "auth_permission" VALUES(121,31,'add_outboxcursor','Can add outbox cursor');
INSERT INTO "auth_permission" VALUES(122,31,'change_outboxcursor','Can change outbox cursor');
INSERT INTO "auth_permission" VALUES(123,31,'delete_outboxcursor','Can delete outbox cursor');
INSERT INTO "auth_permission" VALUES(124,31,'view_outboxcursor','Can view outbox cursor');
INSERT INTO "auth_permission" VALUES(125,32,'add_write','Can add write');
INSERT INTO "auth_permission" VALUES(126,32,'change_write','Can change write');
INSERT INTO "auth_permission" VALUES(127,32,'delete_write','Can delete write');
INSERT INTO "auth_permission" VALUES(128,32,'view_write','Can view write');
INSERT INTO "auth_permission" VALUES(129,33,'add_watch','Can add watch');
INSERT INTO "auth_permission" VALUES(130,33,'change_watch','Can change watch');
INSERT INTO "auth_permission" VALUES(131,33,'delete_watch','Can delete watch');
INSERT INTO "auth_permission" VALUES(132,33,'view_watch','Can view watch');
INSERT INTO "auth_permission" VALUES(133,34,'add_channel','Can add channel');
INSERT INTO "auth_permission" VALUES(134,34,'change_channel','Can change channel');
INSERT INTO "auth_permission" VALUES(135,34,'delete_channel','Can delete channel');
INSERT INTO "auth_permission" VALUES(136,34,'view_channel','Can view channel');
INSERT INTO "auth_permission" VALUES(137,35,'add_notification','Can add notification');
INSERT INTO "auth_permission" VALUES(138,35,'change_notification','Can change notification');
INSERT INTO "auth_permission" VALUES(139,35,'delete_notification','Can delete notification');
INSERT INTO "auth_permission" VALUES(140,35,'view_notification','Can view notification');
INSERT INTO "auth_permission" VALUES(141,36,'add_toldregression','Can add told regression');
INSERT INTO "auth_permission" VALUES(142,36,'change_toldregression','Can change told regression');
INSERT INTO "auth_permission" VALUES(143,36,'delete_toldregression','Can delete told regression');
INSERT INTO "auth_permission" VALUES(144,36,'view_toldregression','Can view told regression');
INSERT INTO "auth_permission" VALUES(145,37,'add_emailaddress','Can add email address');
INSERT INTO "auth_permission" VALUES(146,37,'change_emailaddress','Can change email address');
INSERT INTO "auth_permission" VALUES(147,37,'delete_emailaddress','Can delete email address');
INSERT INTO "auth_permission" VALUES(148,37,'view_emailaddress','Can view email address');
INSERT INTO "auth_permission" VALUES(149,38,'add_emailconfirmation','Can add email confirmation');
INSERT INTO "auth_permission" VALUES(150,38,'change_emailconfirmation','Can change email confirmation');
INSERT INTO "auth_permission" VALUES(151,38,'delete_emailconfirmation','Can delete email confirmation');
INSERT INTO "auth_permission" VALUES(152,38,'view_emailconfirmation','Can view email confirmation');
INSERT INTO "auth_permission" VALUES(153,39,'add_socialaccount','Can add social account');
INSERT INTO "auth_permission" VALUES(154,39,'change_socialaccount','Can change social account');
INSERT INTO "auth_permission" VALUES(155,39,'delete_socialaccount','Can delete social account');
INSERT INTO "auth_permission" VALUES(156,39,'view_socialaccount','Can view social account');
INSERT INTO "auth_permission" VALUES(157,40,'add_socialapp','Can add social application');
INSERT INTO "auth_permission" VALUES(158,40,'change_socialapp','Can change social application');
INSERT INTO "auth_permission" VALUES(159,40,'delete_socialapp','Can delete social application');
INSERT INTO "auth_permission" VALUES(160,40,'view_socialapp','Can view social application');
INSERT INTO "auth_permission" VALUES(161,41,'add_socialtoken','Can add social application token');
INSERT INTO "auth_permission" VALUES(162,41,'change_socialtoken','Can change social application token');
INSERT INTO "auth_permission" VALUES(163,41,'delete_socialtoken','Can delete social application token');
INSERT INTO "auth_permission" VALUES(164,41,'view_socialtoken','Can view social application token');
INSERT INTO "auth_permission" VALUES(165,42,'add_permission','Can add permission');
INSERT INTO "auth_permission" VALUES(166,42,'change_permission','Can change permission');
INSERT INTO "auth_permission" VALUES(167,42,'delete_permission','Can delete permission');
INSERT INTO "auth_permission" VALUES(168,42,'view_permission','Can view permission');
INSERT INTO "auth_permission" VALUES(169,43,'add_group','Can add group');
INSERT INTO "auth_permission" VALUES(170,43,'change_group','Can change group');
INSERT INTO "auth_permission" VALUES(171,43,'delete_group','Can delete group');
INSERT INTO "auth_permission" VALUES(172,43,'view_group','Can view group');
INSERT INTO "auth_permission" VALUES(173,44,'add_user','Can add user');
INSERT INTO "auth_permission" VALUES(174,44,'change_user','Can change user');
INSERT INTO "auth_permission" VALUES(175,44,'delete_user','Can delete user');
INSERT INTO "auth_permission" VALUES(176,44,'view_user','Can view user');
INSERT INTO "auth_permission" VALUES(177,45,'add_contenttype','Can add content type');
INSERT INTO "auth_permission" VALUES(178,45,'change_contenttype','Can change content type');
INSERT INTO "auth_permission" VALUES(179,45,'delete_contenttype','Can delete content type');
INSERT INTO "auth_permission" VALUES(180,45,'view_contenttype','Can view content type');
INSERT INTO "auth_permission" VALUES(181,46,'add_session','Can add session');
INSERT INTO "auth_permission" VALUES(182,46,'change_session','Can change session');
INSERT INTO "auth_permission" VALUES(183,46,'delete_session','Can delete session');
INSERT INTO "auth_permission" VALUES(184,46,'view_session','Can view session');
CREATE TABLE "auth_user" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "password" varchar(128) NOT NULL, "last_login" datetime NULL, "is_superuser" bool NOT NULL, "username" varchar(150) NOT NULL UNIQUE, "last_name" varchar(150) NOT NULL, "email" varchar(254) NOT NULL, "is_staff" bool NOT NULL, "is_active" bool NOT NULL, "date_joined" datetime NOT NULL, "first_name" varchar(150) NOT NULL);
INSERT INTO "auth_user" VALUES(1,'pbkdf2_sha256$1000000$iI6vN2trn46BlVpaUEpTYI$cJ7eM5VyHjHsRSm7Mi9x3rD2B+GGU5BtqKrJtcQmqjg=',NULL,1,'maintainer','','',0,1,'2026-12-31 08:26:29.305318','');
CREATE TABLE "auth_user_groups" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_user_user_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "django_content_type" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app_label" varchar(100) NOT NULL, "model" varchar(100) NOT NULL);
INSERT INTO "django_content_type" VALUES(1,'projects','project');
INSERT INTO "django_content_type" VALUES(2,'projects','commit');
INSERT INTO "django_content_type" VALUES(3,'projects','pull');
INSERT INTO "django_content_type" VALUES(4,'projects','auditentry');
INSERT INTO "django_content_type" VALUES(5,'projects','token');
INSERT INTO "django_content_type" VALUES(6,'projects','member');
INSERT INTO "django_content_type" VALUES(7,'projects','activity');
INSERT INTO "django_content_type" VALUES(8,'results','machine');
INSERT INTO "django_content_type" VALUES(9,'results','suite');
INSERT INTO "django_content_type" VALUES(10,'results','run');
INSERT INTO "django_content_type" VALUES(11,'results','case');
INSERT INTO "django_content_type" VALUES(12,'results','result');
INSERT INTO "django_content_type" VALUES(13,'results','artifact');
INSERT INTO "django_content_type" VALUES(14,'jobs','runner');
INSERT INTO "django_content_type" VALUES(15,'jobs','trial');
INSERT INTO "django_content_type" VALUES(16,'jobs','job');
INSERT INTO "django_content_type" VALUES(17,'jobs','presence');
INSERT INTO "django_content_type" VALUES(18,'jobs','merge');
INSERT INTO "django_content_type" VALUES(19,'jobs','withdrawal');
INSERT INTO "django_content_type" VALUES(20,'jobs','logchunk');
INSERT INTO "django_content_type" VALUES(21,'gate','storedverdict');
INSERT INTO "django_content_type" VALUES(22,'gate','exemption');
INSERT INTO "django_content_type" VALUES(23,'gate','storedfinding');
INSERT INTO "django_content_type" VALUES(24,'trends','scan');
INSERT INTO "django_content_type" VALUES(25,'trends','shift');
INSERT INTO "django_content_type" VALUES(26,'trends','bisectstep');
INSERT INTO "django_content_type" VALUES(27,'forges','connection');
INSERT INTO "django_content_type" VALUES(28,'forges','delivery');
INSERT INTO "django_content_type" VALUES(29,'forges','post');
INSERT INTO "django_content_type" VALUES(30,'forges','headhistory');
INSERT INTO "django_content_type" VALUES(31,'forges','outboxcursor');
INSERT INTO "django_content_type" VALUES(32,'forges','write');
INSERT INTO "django_content_type" VALUES(33,'notifications','watch');
INSERT INTO "django_content_type" VALUES(34,'notifications','channel');
INSERT INTO "django_content_type" VALUES(35,'notifications','notification');
INSERT INTO "django_content_type" VALUES(36,'notifications','toldregression');
INSERT INTO "django_content_type" VALUES(37,'account','emailaddress');
INSERT INTO "django_content_type" VALUES(38,'account','emailconfirmation');
INSERT INTO "django_content_type" VALUES(39,'socialaccount','socialaccount');
INSERT INTO "django_content_type" VALUES(40,'socialaccount','socialapp');
INSERT INTO "django_content_type" VALUES(41,'socialaccount','socialtoken');
INSERT INTO "django_content_type" VALUES(42,'auth','permission');
INSERT INTO "django_content_type" VALUES(43,'auth','group');
INSERT INTO "django_content_type" VALUES(44,'auth','user');
INSERT INTO "django_content_type" VALUES(45,'contenttypes','contenttype');
INSERT INTO "django_content_type" VALUES(46,'sessions','session');
CREATE TABLE "django_migrations" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app" varchar(255) NOT NULL, "name" varchar(255) NOT NULL, "applied" datetime NOT NULL);
INSERT INTO "django_migrations" VALUES(1,'contenttypes','0001_initial','2026-12-31 08:26:23.939819');
INSERT INTO "django_migrations" VALUES(2,'auth','0001_initial','2026-12-31 08:26:23.958868');
INSERT INTO "django_migrations" VALUES(3,'account','0001_initial','2026-12-31 08:26:23.973938');
INSERT INTO "django_migrations" VALUES(4,'account','0002_email_max_length','2026-12-31 08:26:23.983570');
INSERT INTO "django_migrations" VALUES(5,'account','0003_alter_emailaddress_create_unique_verified_email','2026-12-31 08:26:23.996918');
INSERT INTO "django_migrations" VALUES(6,'account','0004_alter_emailaddress_drop_unique_email','2026-12-31 08:26:24.007287');
INSERT INTO "django_migrations" VALUES(7,'account','0005_emailaddress_idx_upper_email','2026-12-31 08:26:24.017336');
INSERT INTO "django_migrations" VALUES(8,'account','0006_emailaddress_lower','2026-12-31 08:26:24.025178');
INSERT INTO "django_migrations" VALUES(9,'account','0007_emailaddress_idx_email','2026-12-31 08:26:24.039457');
INSERT INTO "django_migrations" VALUES(10,'account','0008_emailaddress_unique_primary_email_fixup','2026-12-31 08:26:24.048314');
INSERT INTO "django_migrations" VALUES(11,'account','0009_emailaddress_unique_primary_email','2026-12-31 08:26:24.055512');
INSERT INTO "django_migrations" VALUES(12,'accounts','0001_initial','2026-12-31 08:26:24.067047');
INSERT INTO "django_migrations" VALUES(13,'contenttypes','0002_remove_content_type_name','2026-12-31 08:26:24.082136');
INSERT INTO "django_migrations" VALUES(14,'auth','0002_alter_permission_name_max_length','2026-12-31 08:26:24.095772');
INSERT INTO "django_migrations" VALUES(15,'auth','0003_alter_user_email_max_length','2026-12-31 08:26:24.104876');
INSERT INTO "django_migrations" VALUES(16,'auth','0004_alter_user_username_opts','2026-12-31 08:26:24.111536');
INSERT INTO "django_migrations" VALUES(17,'auth','0005_alter_user_last_login_null','2026-12-31 08:26:24.120519');
INSERT INTO "django_migrations" VALUES(18,'auth','0006_require_contenttypes_0002','2026-12-31 08:26:24.122155');
INSERT INTO "django_migrations" VALUES(19,'auth','0007_alter_validators_add_error_messages','2026-12-31 08:26:24.128270');
INSERT INTO "django_migrations" VALUES(20,'auth','0008_alter_user_username_max_length','2026-12-31 08:26:24.138055');
INSERT INTO "django_migrations" VALUES(21,'auth','0009_alter_user_last_name_max_length','2026-12-31 08:26:24.147700');
INSERT INTO "django_migrations" VALUES(22,'auth','0010_alter_group_name_max_length','2026-12-31 08:26:24.157757');
INSERT INTO "django_migrations" VALUES(23,'auth','0011_update_proxy_permissions','2026-12-31 08:26:24.167486');
INSERT INTO "django_migrations" VALUES(24,'auth','0012_alter_user_first_name_max_length','2026-12-31 08:26:24.176376');
INSERT INTO "django_migrations" VALUES(25,'projects','0001_initial','2026-12-31 08:26:24.227729');
INSERT INTO "django_migrations" VALUES(26,'jobs','0001_initial','2026-12-31 08:26:24.335012');
INSERT INTO "django_migrations" VALUES(27,'forges','0001_initial','2026-12-31 08:26:24.502131');
INSERT INTO "django_migrations" VALUES(28,'forges','0002_plain_names','2026-12-31 08:26:24.603946');
INSERT INTO "django_migrations" VALUES(29,'forges','0003_pacing_and_identity','2026-12-31 08:26:24.727657');
INSERT INTO "django_migrations" VALUES(30,'projects','0002_evidence','2026-12-31 08:26:24.745073');
INSERT INTO "django_migrations" VALUES(31,'projects','0003_controls','2026-12-31 08:26:24.798351');
INSERT INTO "django_migrations" VALUES(32,'projects','0004_turns','2026-12-31 08:26:24.842666');
INSERT INTO "django_migrations" VALUES(33,'results','0001_initial','2026-12-31 08:26:25.018347');
INSERT INTO "django_migrations" VALUES(34,'results','0002_evidence','2026-12-31 08:26:25.064178');
INSERT INTO "django_migrations" VALUES(35,'results','0003_controls','2026-12-31 08:26:25.077536');
INSERT INTO "django_migrations" VALUES(36,'jobs','0002_evidence','2026-12-31 08:26:25.399043');
INSERT INTO "django_migrations" VALUES(37,'jobs','0003_controls','2026-12-31 08:26:25.549487');
INSERT INTO "django_migrations" VALUES(38,'jobs','0004_sandbox','2026-12-31 08:26:25.561584');
INSERT INTO "django_migrations" VALUES(39,'jobs','0005_turns','2026-12-31 08:26:25.727023');
INSERT INTO "django_migrations" VALUES(40,'gate','0001_initial','2026-12-31 08:26:25.793951');
INSERT INTO "django_migrations" VALUES(41,'gate','0002_evidence','2026-12-31 08:26:25.868570');
INSERT INTO "django_migrations" VALUES(42,'gate','0003_turns','2026-12-31 08:26:25.924794');
INSERT INTO "django_migrations" VALUES(43,'jobs','0006_stand_ins','2026-12-31 08:26:25.958272');
INSERT INTO "django_migrations" VALUES(44,'notifications','0001_initial','2026-12-31 08:26:26.305404');
INSERT INTO "django_migrations" VALUES(45,'results','0004_retention','2026-12-31 08:26:26.326682');
INSERT INTO "django_migrations" VALUES(46,'sessions','0001_initial','2026-12-31 08:26:26.334271');
INSERT INTO "django_migrations" VALUES(47,'socialaccount','0001_initial','2026-12-31 08:26:26.439778');
INSERT INTO "django_migrations" VALUES(48,'socialaccount','0002_token_max_lengths','2026-12-31 08:26:26.481076');
INSERT INTO "django_migrations" VALUES(49,'socialaccount','0003_extra_data_default_dict','2026-12-31 08:26:26.494016');
INSERT INTO "django_migrations" VALUES(50,'socialaccount','0004_app_provider_id_settings','2026-12-31 08:26:26.533990');
INSERT INTO "django_migrations" VALUES(51,'socialaccount','0005_socialtoken_nullable_app','2026-12-31 08:26:26.582992');
INSERT INTO "django_migrations" VALUES(52,'socialaccount','0006_alter_socialaccount_extra_data','2026-12-31 08:26:26.601199');
INSERT INTO "django_migrations" VALUES(53,'trends','0001_initial','2026-12-31 08:26:26.731824');
INSERT INTO "django_migrations" VALUES(54,'trends','0002_shifts','2026-12-31 08:26:27.360876');
CREATE TABLE "django_session" ("session_key" varchar(40) NOT NULL PRIMARY KEY, "session_data" text NOT NULL, "expire_date" datetime NOT NULL);
CREATE TABLE "forges_connection" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(16) NOT NULL, "url" varchar(255) NOT NULL, "repository" varchar(255) NOT NULL, "token" text NOT NULL, "app_id" varchar(64) NOT NULL, "private_key" text NOT NULL, "created_at" datetime NOT NULL, "busy_until" datetime NOT NULL, "catch_up_at" datetime NOT NULL, "error" text NOT NULL, "last_trial" integer NOT NULL, "project_id" integer NOT NULL UNIQUE REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, "account" varchar(255) NOT NULL, "dormant" text NOT NULL CHECK ((JSON_VALID("dormant") OR "dormant" IS NULL)), "rate_limits" integer NOT NULL, "repository_id" varchar(32) NOT NULL);
CREATE TABLE "forges_delivery" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "description" varchar(200) NOT NULL, "status" varchar(8) NOT NULL, "error" text NOT NULL, "tries" integer NOT NULL, "due_at" datetime NULL, "key" varchar(255) NOT NULL, "event" text NULL, "received_at" datetime NOT NULL, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_delivery" UNIQUE ("project_id", "key"));
INSERT INTO "forges_delivery" VALUES(1,'42eb973 was pushed to main','done','',0,NULL,'74b61cecac03c96d','{"kind":"push","branch":"main","head":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f"}','2026-12-31 08:26:35.270086',1);
INSERT INTO "forges_delivery" VALUES(2,'#1 is open at 12efa23','done','',0,NULL,'1cc993c708142234','{"kind":"pull","number":1,"head":"12efa239ed6da921d55a9eb10b8563dccdbd7503","time":"2026-01-01T00:00:00Z","title":"Change 1","author":"author","url":"https://forge.example/team/runtime/pull/1","status":"open","draft":false,"labels":[],"source_branch":"branch-1","target_branch":"main","from_fork":false,"before":null,"is_opening":true}','2026-12-31 08:26:35.353439',1);
CREATE TABLE "forges_headhistory" ("pull_id" integer NOT NULL PRIMARY KEY REFERENCES "projects_pull" ("id") DEFERRABLE INITIALLY DEFERRED, "superseded" text NOT NULL CHECK ((JSON_VALID("superseded") OR "superseded" IS NULL)), "changed_at" datetime NULL);
INSERT INTO "forges_headhistory" VALUES(1,'[]','2026-01-01 00:00:00');
CREATE TABLE "forges_outboxcursor" ("trial_id" integer NOT NULL PRIMARY KEY REFERENCES "jobs_trial" ("id") DEFERRABLE INITIALLY DEFERRED, "serial" integer NOT NULL);
CREATE TABLE "forges_post" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "description" varchar(200) NOT NULL, "status" varchar(8) NOT NULL, "error" text NOT NULL, "tries" integer NOT NULL, "due_at" datetime NULL, "key" varchar(100) NOT NULL, "kind" varchar(8) NOT NULL, "text" text NOT NULL, "serial" integer NOT NULL, "sent_at" datetime NULL, "commit_id" integer NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, "pull_id" integer NULL REFERENCES "projects_pull" ("id") DEFERRABLE INITIALLY DEFERRED, "shown_state" varchar(100) NOT NULL, "shown_digest" varchar(16) NOT NULL, "stale_since" datetime NOT NULL, "urgency" smallint NOT NULL, "writes" integer NOT NULL, "remote_id" text NOT NULL, CONSTRAINT "one_post" UNIQUE ("project_id", "key"));
CREATE TABLE "forges_write" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "account" varchar(16) NOT NULL, "at" datetime NOT NULL);
CREATE TABLE "gate_exemption" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "case" text NOT NULL, "finding" text NULL, "actor" varchar(255) NOT NULL, "reason" text NOT NULL, "created_at" datetime NOT NULL, "until" datetime NOT NULL, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, "pull_id" integer NULL REFERENCES "projects_pull" ("id") DEFERRABLE INITIALLY DEFERRED, "head_id" integer NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "gate_exemption" VALUES(1,'smoke/(run)','{"suite":"smoke","target":"default","name":"(run)","kind":"broken","summary":"Segmentation fault","holds":"blocked","excuse":"","advice":"","signature":"","per_case":false,"size":null,"gap":null,"parts":["0","died"],"category":"crash","party":"code","change":null,"family":"","hardware_specific":false}','maintainer','a known crash','2026-12-31 08:27:04.967889','2027-01-14 08:27:04.963429',1,1,2);
INSERT INTO "gate_exemption" VALUES(2,'unit/good',NULL,'maintainer','a shared machine','2026-12-31 08:27:05.009081','2027-01-30 08:27:05.007848',1,NULL,NULL);
CREATE TABLE "gate_storedfinding" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "case" text NOT NULL, "target" varchar(64) NOT NULL, "kind" varchar(10) NOT NULL, "group" varchar(16) NOT NULL, "finding" text NOT NULL, "verdict_id" integer NOT NULL REFERENCES "gate_storedverdict" ("trial_id") DEFERRABLE INITIALLY DEFERRED, "since" integer NOT NULL);
INSERT INTO "gate_storedfinding" VALUES(176,'conformance/Softsign.test_softsign','cpu','broken','07e59b5930cfe9eb','{"suite":"conformance","target":"cpu","name":"Softsign.test_softsign","kind":"broken","summary":"Output y is wrong at 60 of 60 places: 1.27642 for 0.638212","holds":"blocked","excuse":"","advice":"","signature":"0291efe4e7a0b499","per_case":false,"size":60.0,"gap":50.0,"parts":["1618dd"],"category":"accuracy","party":"code","change":null,"family":"Softsign","hardware_specific":false}',2,10);
INSERT INTO "gate_storedfinding" VALUES(177,'conformance/Softsign.test_softsign_example','cpu','broken','07e59b5930cfe9eb','{"suite":"conformance","target":"cpu","name":"Softsign.test_softsign_example","kind":"broken","summary":"Output y is wrong at 2 of 3 places: -1 for -0.5","holds":"blocked","excuse":"","advice":"","signature":"0291efe4e7a0b499","per_case":false,"size":2.0,"gap":50.0,"parts":["1618dd"],"category":"accuracy","party":"code","change":null,"family":"Softsign","hardware_specific":false}',2,10);
INSERT INTO "gate_storedfinding" VALUES(178,'conformance/Softsign.test_softsign_example_expanded_ver18','cpu','broken','07e59b5930cfe9eb','{"suite":"conformance","target":"cpu","name":"Softsign.test_softsign_example_expanded_ver18","kind":"broken","summary":"Output y is wrong at 2 of 3 places: -1 for -0.5","holds":"blocked","excuse":"","advice":"","signature":"0291efe4e7a0b499","per_case":false,"size":2.0,"gap":50.0,"parts":["1618dd"],"category":"accuracy","party":"code","change":null,"family":"Softsign","hardware_specific":false}',2,10);
INSERT INTO "gate_storedfinding" VALUES(179,'conformance/Softsign.test_softsign_expanded_ver18','cpu','broken','07e59b5930cfe9eb','{"suite":"conformance","target":"cpu","name":"Softsign.test_softsign_expanded_ver18","kind":"broken","summary":"Output y is wrong at 60 of 60 places: 1.27642 for 0.638212","holds":"blocked","excuse":"","advice":"","signature":"0291efe4e7a0b499","per_case":false,"size":60.0,"gap":50.0,"parts":["1618dd"],"category":"accuracy","party":"code","change":null,"family":"Softsign","hardware_specific":false}',2,10);
INSERT INTO "gate_storedfinding" VALUES(180,'generated/Softsign.v7-f32-3x19','cpu','broken','07e59b5930cfe9eb','{"suite":"generated","target":"cpu","name":"Softsign.v7-f32-3x19","kind":"broken","summary":"Output y0 is wrong at 57 of 57 places: -0.348885 for -0.174442","holds":"blocked","excuse":"","advice":"","signature":"0291efe4e7a0b499","per_case":false,"size":57.0,"gap":50.0,"parts":["70b1c1"],"category":"accuracy","party":"code","change":null,"family":"Softsign","hardware_specific":false}',2,11);
INSERT INTO "gate_storedfinding" VALUES(181,'generated/Softsign.v7-f32-3x19-transposed','cpu','broken','07e59b5930cfe9eb','{"suite":"generated","target":"cpu","name":"Softsign.v7-f32-3x19-transposed","kind":"broken","summary":"Output y is wrong at 57 of 57 places: 0.39209 for 0.196045","holds":"blocked","excuse":"","advice":"","signature":"0291efe4e7a0b499","per_case":false,"size":57.0,"gap":50.0,"parts":["1618dd"],"category":"accuracy","party":"code","change":null,"family":"Softsign","hardware_specific":false}',2,11);
INSERT INTO "gate_storedfinding" VALUES(182,'verify/gemm_sum_f32','cpu','broken','da4e0c4f34f6f8bd','{"suite":"verify","target":"cpu","name":"gemm_sum_f32","kind":"broken","summary":"Output y is off by 39,529 times its limit (RMS error ≤ 1e-05 × the largest value)","holds":"blocked","excuse":"","advice":"","signature":"82055e10886207e7","per_case":true,"size":39528.5682393056,"gap":null,"parts":["2bc983"],"category":"accuracy","party":"code","change":{"metric":"budget_used","unit":"","base":0.009541515986731563,"head":39528.5682393056},"family":"","hardware_specific":false}',2,8);
INSERT INTO "gate_storedfinding" VALUES(183,'quality/int8','cpu','worse','198c702623afaa57','{"suite":"quality","target":"cpu","name":"int8","kind":"worse","summary":"share intact is 0.0400, against base''s 1.00: of 50 examples, 48 got worse and 0 better","holds":"blocked","excuse":"","advice":"","signature":"share_intact","per_case":true,"size":0.96,"gap":null,"parts":[],"category":null,"party":null,"change":{"metric":"share_intact","unit":"","base":1.0,"head":0.04},"family":"","hardware_specific":false}',2,13);
INSERT INTO "gate_storedfinding" VALUES(184,'conformance/(summary)','cpu','missing','3bfb19ed6ec343b9','{"suite":"conformance","target":"cpu","name":"(summary)","kind":"missing","summary":"base has this case, and head did not report it","holds":"blocked","excuse":"","advice":"","signature":"gone","per_case":false,"size":null,"gap":null,"parts":[],"category":null,"party":null,"change":null,"family":"","hardware_specific":false}',2,10);
INSERT INTO "gate_storedfinding" VALUES(185,'generated/(summary)','cpu','missing','3bfb19ed6ec343b9','{"suite":"generated","target":"cpu","name":"(summary)","kind":"missing","summary":"base has this case, and head did not report it","holds":"blocked","excuse":"","advice":"","signature":"gone","per_case":false,"size":null,"gap":null,"parts":[],"category":null,"party":null,"change":null,"family":"","hardware_specific":false}',2,11);
INSERT INTO "gate_storedfinding" VALUES(186,'smoke/(run)','default','broken','349c146022f65f24','{"suite":"smoke","target":"default","name":"(run)","kind":"broken","summary":"Segmentation fault","holds":null,"excuse":"waived by maintainer until 2027-01-14: a known crash","advice":"","signature":"","per_case":false,"size":null,"gap":null,"parts":["0","died"],"category":"crash","party":"code","change":null,"family":"","hardware_specific":false}',2,20);
INSERT INTO "gate_storedfinding" VALUES(187,'conformance/(one process)','cpu','missing','c8fe4319e3b6cbb2','{"suite":"conformance","target":"cpu","name":"(one process)","kind":"missing","summary":"this test was removed","holds":null,"excuse":"","advice":"","signature":"removed","per_case":false,"size":null,"gap":null,"parts":[],"category":null,"party":null,"change":null,"family":"","hardware_specific":false}',2,10);
INSERT INTO "gate_storedfinding" VALUES(188,'generated/(one process)','cpu','missing','c8fe4319e3b6cbb2','{"suite":"generated","target":"cpu","name":"(one process)","kind":"missing","summary":"this test was removed","holds":null,"excuse":"","advice":"","signature":"removed","per_case":false,"size":null,"gap":null,"parts":[],"category":null,"party":null,"change":null,"family":"","hardware_specific":false}',2,11);
INSERT INTO "gate_storedfinding" VALUES(189,'unit/old','default','existing','c8f2f9f09e52184a','{"suite":"unit","target":"default","name":"old","kind":"existing","summary":"KeyError: ''x''","holds":null,"excuse":"","advice":"","signature":"f37df1de42325cfa","per_case":false,"size":null,"gap":null,"parts":["0"],"category":"unknown","party":"code","change":null,"family":"","hardware_specific":false}',2,6);
INSERT INTO "gate_storedfinding" VALUES(190,'unit/old','default','broken','79055653a546b540','{"suite":"unit","target":"default","name":"old","kind":"broken","summary":"KeyError: ''x''","holds":"blocked","excuse":"","advice":"","signature":"f37df1de42325cfa","per_case":false,"size":null,"gap":null,"parts":["0"],"category":"unknown","party":"code","change":null,"family":"","hardware_specific":false}',1,3);
INSERT INTO "gate_storedfinding" VALUES(191,'unit/gone','default','missing','c8fe4319e3b6cbb2','{"suite":"unit","target":"default","name":"gone","kind":"missing","summary":"this test was removed","holds":null,"excuse":"","advice":"","signature":"removed","per_case":false,"size":null,"gap":null,"parts":[],"category":null,"party":null,"change":null,"family":"","hardware_specific":false}',1,3);
CREATE TABLE "gate_storedverdict" ("trial_id" integer NOT NULL PRIMARY KEY REFERENCES "jobs_trial" ("id") DEFERRABLE INITIALLY DEFERRED, "revision" integer NOT NULL, "serial" integer NOT NULL, "state" varchar(10) NOT NULL, "summary" text NOT NULL, "basis" text NOT NULL, "expires_at" datetime NULL, "rules" smallint NOT NULL, "judged_at" datetime NOT NULL);
INSERT INTO "gate_storedverdict" VALUES(1,31,12,'blocked','{"state":"blocked","reason":"This change breaks 1 unit case.","advice":[],"findings":[],"suites":[{"suite":"verify","target":"cpu","kind":"verify","progress":"done","note":"","advice":"","baseline":"base is unknown, so no failure is excused","advisory":false,"state":"passed","passed":1,"failed":0,"skipped":0,"coverage":null},{"suite":"conformance","target":"cpu","kind":"conformance","progress":"done","note":"","advice":"","baseline":"base is unknown, so no failure is excused","advisory":false,"state":"passed","passed":6,"failed":0,"skipped":0,"coverage":null},{"suite":"generated","target":"cpu","kind":"generated","progress":"done","note":"","advice":"","baseline":"base is unknown, so no failure is excused","advisory":false,"state":"passed","passed":4,"failed":0,"skipped":0,"coverage":null},{"suite":"quality","target":"cpu","kind":"quality","progress":"done","note":"","advice":"","baseline":"base is unknown, so no failure is excused","advisory":false,"state":"passed","passed":1,"failed":0,"skipped":0,"coverage":null},{"suite":"coverage","target":"default","kind":"upload","progress":"done","note":"","advice":"","baseline":"base is unknown, so no failure is excused","advisory":false,"state":"passed","passed":0,"failed":0,"skipped":0,"coverage":{"head":{"files":1,"lines":2,"hits":1,"misses":1,"percent":50.0},"base":null,"patch":{"files":1,"lines":2,"hits":1,"misses":1,"percent":50.0},"uncovered":{"adapter.py":[5]},"shortfall":"","unknown":"","gap":0.0}},{"suite":"speed","target":"default","kind":"upload","progress":"done","note":"","advice":"","baseline":"base is unknown, so no failure is excused","advisory":false,"state":"passed","passed":1,"failed":0,"skipped":0,"coverage":null},{"suite":"unit","target":"default","kind":"upload","progress":"done","note":"","advice":"","baseline":"","advisory":false,"state":"blocked","passed":1,"failed":1,"skipped":0,"coverage":null}],"rerun":[]}','{"sources":[{"suite":"verify","target":"cpu","head":[10],"base":[],"base_sha":null},{"suite":"conformance","target":"cpu","head":[12],"base":[],"base_sha":null},{"suite":"generated","target":"cpu","head":[14],"base":[],"base_sha":null},{"suite":"quality","target":"cpu","head":[16],"base":[],"base_sha":null},{"suite":"coverage","target":"default","head":[7],"base":[],"base_sha":null},{"suite":"speed","target":"default","head":[5],"base":[],"base_sha":null},{"suite":"unit","target":"default","head":[3],"base":[1],"base_sha":"da07446580727608bddad7a8d552ff76f6634789"}]}',NULL,4,'2026-12-31 08:27:05.743730');
INSERT INTO "gate_storedverdict" VALUES(2,46,21,'blocked','{"state":"blocked","reason":"This change breaks 4 conformance cases, 2 generated cases and 1 verify case, lowers the score of 1 quality case and loses 1 conformance case and 1 generated case.","advice":[],"findings":[],"suites":[{"suite":"verify","target":"cpu","kind":"verify","progress":"done","note":"","advice":"","baseline":"","advisory":false,"state":"blocked","passed":0,"failed":1,"skipped":0,"coverage":null},{"suite":"conformance","target":"cpu","kind":"conformance","progress":"done","note":"","advice":"","baseline":"","advisory":false,"state":"blocked","passed":0,"failed":4,"skipped":0,"coverage":null},{"suite":"generated","target":"cpu","kind":"generated","progress":"done","note":"","advice":"","baseline":"","advisory":false,"state":"blocked","passed":0,"failed":2,"skipped":0,"coverage":null},{"suite":"quality","target":"cpu","kind":"quality","progress":"done","note":"","advice":"","baseline":"","advisory":false,"state":"blocked","passed":1,"failed":0,"skipped":0,"coverage":null},{"suite":"coverage","target":"default","kind":"upload","progress":"done","note":"","advice":"","baseline":"","advisory":false,"state":"passed","passed":0,"failed":0,"skipped":0,"coverage":{"head":{"files":1,"lines":2,"hits":1,"misses":1,"percent":50.0},"base":{"files":1,"lines":2,"hits":1,"misses":1,"percent":50.0},"patch":{"files":1,"lines":1,"hits":0,"misses":1,"percent":0.0},"uncovered":{"adapter.py":[5]},"shortfall":"","unknown":"","gap":0.0}},{"suite":"smoke","target":"default","kind":"upload","progress":"done","note":"","advice":"","baseline":"base is unknown, so no failure is excused","advisory":false,"state":"passed","passed":0,"failed":1,"skipped":0,"coverage":null},{"suite":"speed","target":"default","kind":"upload","progress":"done","note":"","advice":"","baseline":"","advisory":false,"state":"passed","passed":1,"failed":0,"skipped":0,"coverage":null},{"suite":"unit","target":"default","kind":"upload","progress":"done","note":"","advice":"","baseline":"","advisory":false,"state":"passed","passed":1,"failed":1,"skipped":0,"coverage":null}],"rerun":[]}','{"sources":[{"suite":"verify","target":"cpu","head":[11],"base":[10],"base_sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f"},{"suite":"conformance","target":"cpu","head":[13],"base":[12],"base_sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f"},{"suite":"generated","target":"cpu","head":[15],"base":[14],"base_sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f"},{"suite":"quality","target":"cpu","head":[17],"base":[16],"base_sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f"},{"suite":"coverage","target":"default","head":[8],"base":[7],"base_sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f"},{"suite":"smoke","target":"default","head":[9],"base":[],"base_sha":null},{"suite":"speed","target":"default","head":[6],"base":[5],"base_sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f"},{"suite":"unit","target":"default","head":[4],"base":[3],"base_sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f"}]}','2027-01-14 08:27:04.963429',4,'2026-12-31 08:27:05.491808');
INSERT INTO "gate_storedverdict" VALUES(3,7,3,'passed','{"state":"passed","reason":"This change breaks nothing: 3 cases passed.","advice":[],"findings":[],"suites":[{"suite":"unit","target":"default","kind":"upload","progress":"done","note":"","advice":"","baseline":"base is unknown, so no failure is excused","advisory":false,"state":"passed","passed":3,"failed":0,"skipped":0,"coverage":null}],"rerun":[]}','{"sources":[{"suite":"unit","target":"default","head":[1],"base":[],"base_sha":null}]}',NULL,4,'2026-12-31 08:27:05.545030');
CREATE TABLE "jobs_job" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "suite" varchar(64) NOT NULL, "target" varchar(64) NOT NULL, "recipe" varchar(16) NOT NULL, "purpose" varchar(8) NOT NULL, "only" text NULL CHECK ((JSON_VALID("only") OR "only" IS NULL)), "queue" varchar(64) NOT NULL, "hardware_key" varchar(16) NOT NULL, "priority" smallint NOT NULL, "status" varchar(10) NOT NULL, "note" text NOT NULL, "claims" integer NOT NULL, "failures" smallint NOT NULL, "runs_base" bool NOT NULL, "digest" varchar(64) NOT NULL, "queued_at" datetime NULL, "woken_at" datetime NULL, "started_at" datetime NULL, "lease_until" datetime NULL, "finished_at" datetime NULL, "runner_id" integer NULL REFERENCES "jobs_runner" ("id") DEFERRABLE INITIALLY DEFERRED, "trial_id" integer NOT NULL REFERENCES "jobs_trial" ("id") DEFERRABLE INITIALLY DEFERRED, "completions" smallint NOT NULL, "harness" varchar(16) NOT NULL, "is_overdue" bool NOT NULL, "not_before" datetime NULL, "ran_on" varchar(16) NOT NULL, CONSTRAINT "one_job" UNIQUE ("trial_id", "suite", "target", "recipe", "purpose"));
INSERT INTO "jobs_job" VALUES(1,'verify','cpu','10debb9582d437bc','test',NULL,'cpu','',2,'done','',0,0,0,'','2026-12-31 08:26:36.396249','2026-12-31 08:26:37.555472',NULL,NULL,'2026-12-31 08:26:52.579808',NULL,1,0,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(2,'conformance','cpu','f3464f4395ff12de','test',NULL,'cpu','',2,'done','',0,0,0,'','2026-12-31 08:26:36.397841','2026-12-31 08:26:37.555472',NULL,NULL,'2026-12-31 08:26:52.591153',NULL,1,0,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(3,'generated','cpu','2528e57dd156d9e5','test',NULL,'cpu','',2,'done','',0,0,0,'','2026-12-31 08:26:36.399139','2026-12-31 08:26:37.555472',NULL,NULL,'2026-12-31 08:26:52.601983',NULL,1,0,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(4,'quality','cpu','5435548cf2070efe','test',NULL,'cpu','',2,'done','',0,0,0,'','2026-12-31 08:26:36.400175','2026-12-31 08:26:37.555472',NULL,NULL,'2026-12-31 08:26:52.620633',NULL,1,0,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(5,'verify','cpu','10debb9582d437bc','test',NULL,'cpu','',0,'done','',1,0,1,'','2026-12-31 08:26:37.186991','2026-12-31 08:26:37.555472','2026-12-31 08:26:37.783674','2026-12-31 08:27:09.974150','2026-12-31 08:26:39.974226',1,2,1,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(6,'conformance','cpu','f3464f4395ff12de','test',NULL,'cpu','',0,'done','',1,0,1,'','2026-12-31 08:26:37.188278','2026-12-31 08:26:37.555472','2026-12-31 08:26:40.044307','2026-12-31 08:27:18.289200','2026-12-31 08:26:48.289231',1,2,1,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(7,'generated','cpu','2528e57dd156d9e5','test',NULL,'cpu','',0,'done','',1,0,1,'','2026-12-31 08:26:37.189329','2026-12-31 08:26:37.555472','2026-12-31 08:26:48.326390','2026-12-31 08:27:19.628810','2026-12-31 08:26:49.628835',1,2,1,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(8,'quality','cpu','5435548cf2070efe','test',NULL,'cpu','',0,'done','',1,0,1,'','2026-12-31 08:26:37.190396','2026-12-31 08:26:37.555472','2026-12-31 08:26:49.688777','2026-12-31 08:27:22.545785','2026-12-31 08:26:52.545806',1,2,1,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(9,'conformance','cpu','f3464f4395ff12de','locate','["Softsign.test_softsign"]','cpu','',1,'done','',1,0,1,'','2026-12-31 08:26:52.757446',NULL,'2026-12-31 08:26:52.827313','2026-12-31 08:27:24.906456','2026-12-31 08:26:54.906479',1,2,1,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(10,'generated','cpu','2528e57dd156d9e5','locate','["Softsign.v7-f32-3x19"]','cpu','',1,'done','',1,0,1,'','2026-12-31 08:26:52.761342','2026-12-31 08:26:52.821002','2026-12-31 08:26:54.928838','2026-12-31 08:27:27.427102','2026-12-31 08:26:57.427138',1,2,1,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(11,'verify','cpu','10debb9582d437bc','locate','["gemm_sum_f32"]','cpu','',1,'done','',1,0,1,'','2026-12-31 08:26:52.764964','2026-12-31 08:26:52.821002','2026-12-31 08:26:57.487247','2026-12-31 08:27:30.033329','2026-12-31 08:27:00.033355',1,2,1,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
INSERT INTO "jobs_job" VALUES(12,'quality','cpu','5435548cf2070efe','locate','["int8"]','cpu','',1,'done','',1,0,1,'','2026-12-31 08:26:52.768584','2026-12-31 08:26:52.821002','2026-12-31 08:27:00.070813','2026-12-31 08:27:32.827851','2026-12-31 08:27:02.827878',1,2,1,'0b0192f376224bd5',0,NULL,'191da5da430afea3');
CREATE TABLE "jobs_logchunk" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "claim" integer NOT NULL, "number" integer NOT NULL, "text" text NOT NULL, "job_id" integer NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_log_chunk" UNIQUE ("job_id", "claim", "number"));
INSERT INTO "jobs_logchunk" VALUES(1,1,1,'» checking out 12efa23
» checking out 42eb973
» checking gemm_sum_f32
',5);
INSERT INTO "jobs_logchunk" VALUES(2,1,1,'» making the standard''s tests
',6);
INSERT INTO "jobs_logchunk" VALUES(3,1,2,'» checking Softsign
',6);
INSERT INTO "jobs_logchunk" VALUES(4,1,1,'» checking Softsign
',7);
INSERT INTO "jobs_logchunk" VALUES(5,1,1,'» scoring int8
',8);
INSERT INTO "jobs_logchunk" VALUES(6,1,1,'» locating Softsign.test_softsign
',9);
INSERT INTO "jobs_logchunk" VALUES(7,1,1,'» locating Softsign.v7-f32-3x19
',10);
INSERT INTO "jobs_logchunk" VALUES(8,1,1,'» locating gemm_sum_f32
',11);
INSERT INTO "jobs_logchunk" VALUES(9,1,1,'» locating int8
',12);
CREATE TABLE "jobs_merge" ("run_id" integer NOT NULL PRIMARY KEY REFERENCES "results_run" ("id") DEFERRABLE INITIALLY DEFERRED, "base_id" integer NOT NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "trial_id" integer NOT NULL REFERENCES "jobs_trial" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "jobs_merge" VALUES(4,1,2);
CREATE TABLE "jobs_presence" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "queue" varchar(64) NOT NULL, "hardware" text NOT NULL CHECK ((JSON_VALID("hardware") OR "hardware" IS NULL)), "seen_at" datetime NOT NULL, "runner_id" integer NOT NULL REFERENCES "jobs_runner" ("id") DEFERRABLE INITIALLY DEFERRED, "sandbox" bool NOT NULL, CONSTRAINT "one_presence" UNIQUE ("runner_id", "queue"));
INSERT INTO "jobs_presence" VALUES(1,'cpu','{"cpu": "AMD EPYC (family 26, model 2)", "instruction_sets": "SSE4.2 AVX AVX2 FMA F16C AVX-VNNI AVX-512 AVX512-VNNI AVX512-BF16", "architecture": "x86_64"}','2026-12-31 08:27:03.528083',1,0);
CREATE TABLE "jobs_runner" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(100) NOT NULL UNIQUE, "digest" varchar(64) NOT NULL UNIQUE, "revoked_at" datetime NULL);
INSERT INTO "jobs_runner" VALUES(1,'local','44e19ec9ca28f07e11867de3dca46b8dd61ade9fda31c0110f87626f40cef3c3',NULL);
CREATE TABLE "jobs_trial" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(8) NOT NULL, "branch" varchar(255) NOT NULL, "night" date NULL, "active" bool NOT NULL, "plan" text NULL, "plan_due" datetime NULL, "plan_tries" smallint NOT NULL, "plan_error" text NOT NULL, "revision" integer NOT NULL, "created_at" datetime NOT NULL, "started_at" datetime NOT NULL, "base_id" integer NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "merged_with_id" integer NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "head_id" integer NOT NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, "pull_id" integer NULL REFERENCES "projects_pull" ("id") DEFERRABLE INITIALLY DEFERRED, "queue_base_id" integer NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "queue_pulls" text NOT NULL CHECK ((JSON_VALID("queue_pulls") OR "queue_pulls" IS NULL)), "is_backfill" bool NOT NULL, "is_try" bool NOT NULL, "only_suites" text NOT NULL CHECK ((JSON_VALID("only_suites") OR "only_suites" IS NULL)), "stale_since" datetime NULL, "unread_push_at" datetime NULL, "has_stand_in" bool DEFAULT 0 NOT NULL, CONSTRAINT "one_trial_a_push" UNIQUE ("pull_id", "head_id", "branch"), CONSTRAINT "one_trial_a_night" UNIQUE ("project_id", "night"));
INSERT INTO "jobs_trial" VALUES(1,'commit','main',NULL,1,'{"head":{"sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f","environment":{"setup":"","key":[],"build":"","exec":[],"python":"","timeout":3600.0}},"base":{"sha":"da07446580727608bddad7a8d552ff76f6634789","environment":{"setup":"","key":[],"build":"","exec":[],"python":"","timeout":3600.0}},"policy_sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f","policy":{"environment":{"setup":"","key":[],"build":"","exec":[],"python":"","timeout":3600.0},"targets":{"cpu":{"queue":null,"provider":"cpu","runtime":"adapter:load","options":{},"env":{},"threads":1,"accumulator":null,"tf32":null}},"suites":{"verify":{"targets":[],"advisory":false,"paths":[],"drafts":true,"label":"","nightly":false,"after":[],"kind":"verify","dtypes":["f32"],"patterns":["gemm_sum"],"timeout":120.0},"conformance":{"targets":[],"advisory":false,"paths":[],"drafts":true,"label":"","nightly":false,"after":[],"cases":["Softsign"],"timeout":30.0,"kind":"conformance"},"generated":{"targets":[],"advisory":false,"paths":[],"drafts":true,"label":"","nightly":false,"after":[],"cases":["Softsign.v7-f32-3x19*"],"timeout":30.0,"kind":"generated","seed":0,"explore":null,"pattern_files":[]},"quality":{"targets":[],"advisory":false,"paths":[],"drafts":true,"label":"","nightly":false,"after":[],"models":[{"name":"int8","path":"int8.onnx","hub":null,"file":null,"revision":null,"reference":"fp32.onnx","task":"classification","data":"d.npz","tokenizer":null,"sequence":256,"output":null,"min_effect":null,"floor":null}],"timeout":600.0,"max_growth":null,"kind":"quality"}},"coverage":{"target":null,"patch":null,"threshold":0.0},"triage":[],"capabilities":[],"deadline":21600.0,"nightly":null,"sandbox_forks":false},"policy_from_head":false,"is_policy_saved":false,"sandbox_forks":false,"added":[],"deferred":[],"problem":null,"work":[{"suite":"verify","target":"cpu","recipe":"10debb9582d437bc","not_required":"","from_tip":[]},{"suite":"conformance","target":"cpu","recipe":"f3464f4395ff12de","not_required":"","from_tip":[]},{"suite":"generated","target":"cpu","recipe":"2528e57dd156d9e5","not_required":"","from_tip":[]},{"suite":"quality","target":"cpu","recipe":"5435548cf2070efe","not_required":"","from_tip":[]}],"untested":[]}',NULL,0,'',31,'2026-12-31 08:26:35.279993','2026-12-31 08:26:35.279996',3,NULL,1,1,NULL,NULL,'[]',0,0,'[]',NULL,NULL,0);
INSERT INTO "jobs_trial" VALUES(2,'pull','main',NULL,1,'{"head":{"sha":"12efa239ed6da921d55a9eb10b8563dccdbd7503","environment":{"setup":"","key":[],"build":"","exec":[],"python":"","timeout":3600.0}},"base":{"sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f","environment":{"setup":"","key":[],"build":"","exec":[],"python":"","timeout":3600.0}},"policy_sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f","policy":{"environment":{"setup":"","key":[],"build":"","exec":[],"python":"","timeout":3600.0},"targets":{"cpu":{"queue":null,"provider":"cpu","runtime":"adapter:load","options":{},"env":{},"threads":1,"accumulator":null,"tf32":null}},"suites":{"verify":{"targets":[],"advisory":false,"paths":[],"drafts":true,"label":"","nightly":false,"after":[],"kind":"verify","dtypes":["f32"],"patterns":["gemm_sum"],"timeout":120.0},"conformance":{"targets":[],"advisory":false,"paths":[],"drafts":true,"label":"","nightly":false,"after":[],"cases":["Softsign"],"timeout":30.0,"kind":"conformance"},"generated":{"targets":[],"advisory":false,"paths":[],"drafts":true,"label":"","nightly":false,"after":[],"cases":["Softsign.v7-f32-3x19*"],"timeout":30.0,"kind":"generated","seed":0,"explore":null,"pattern_files":[]},"quality":{"targets":[],"advisory":false,"paths":[],"drafts":true,"label":"","nightly":false,"after":[],"models":[{"name":"int8","path":"int8.onnx","hub":null,"file":null,"revision":null,"reference":"fp32.onnx","task":"classification","data":"d.npz","tokenizer":null,"sequence":256,"output":null,"min_effect":null,"floor":null}],"timeout":600.0,"max_growth":null,"kind":"quality"}},"coverage":{"target":null,"patch":null,"threshold":0.0},"triage":[],"capabilities":[],"deadline":21600.0,"nightly":null,"sandbox_forks":false},"policy_from_head":false,"is_policy_saved":false,"sandbox_forks":false,"added":[],"deferred":[],"problem":null,"work":[{"suite":"verify","target":"cpu","recipe":"10debb9582d437bc","not_required":"","from_tip":[]},{"suite":"conformance","target":"cpu","recipe":"f3464f4395ff12de","not_required":"","from_tip":[]},{"suite":"generated","target":"cpu","recipe":"2528e57dd156d9e5","not_required":"","from_tip":[]},{"suite":"quality","target":"cpu","recipe":"5435548cf2070efe","not_required":"","from_tip":[]}],"untested":[]}',NULL,0,'',46,'2026-12-31 08:26:35.393068','2026-12-31 08:26:35.393070',1,1,2,1,1,NULL,'[]',0,0,'[]',NULL,NULL,0);
INSERT INTO "jobs_trial" VALUES(3,'commit','main',NULL,1,'{"head":{"sha":"da07446580727608bddad7a8d552ff76f6634789","environment":{"setup":"","key":[],"build":"","exec":[],"python":"","timeout":3600.0}},"base":null,"policy_sha":"da07446580727608bddad7a8d552ff76f6634789","policy":null,"policy_from_head":false,"is_policy_saved":false,"sandbox_forks":false,"added":[],"deferred":[],"problem":null,"work":[],"untested":[]}',NULL,0,'',7,'2026-12-31 08:26:35.444589','2026-12-31 08:26:35.444591',NULL,NULL,3,1,NULL,NULL,'[]',0,0,'[]',NULL,NULL,0);
CREATE TABLE "jobs_withdrawal" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "target" varchar(64) NOT NULL, "part" integer unsigned NOT NULL CHECK ("part" >= 0), "parts" integer unsigned NOT NULL CHECK ("parts" >= 0), "trusted" bool NOT NULL, "commit_id" integer NOT NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "suite_id" integer NOT NULL REFERENCES "results_suite" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "jobs_withdrawal" VALUES(1,'default',1,1,1,3,2);
CREATE TABLE "jobs_withdrawal_held" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "withdrawal_id" integer NOT NULL REFERENCES "jobs_withdrawal" ("id") DEFERRABLE INITIALLY DEFERRED, "commit_id" integer NOT NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "notifications_channel" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(8) NOT NULL, "address" text NOT NULL, "label" varchar(255) NOT NULL, "secret" text NOT NULL, "may_be_private" bool NOT NULL, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "notifications_channel" VALUES(1,'webhook','gAAAAABrNhG3LF7skbR6vnhDtcJam1KoFyXhNSbpNDx5B8SmhP9R56dFsdTS5drU5Xg8z8j_o60Be27fseNF-JfVEMCfs6jPB6pbMeVY0e_aRZ9FqOcmols=','127.0.0.1','gAAAAABrNhG33VGhqm7DX6-iFeqRdjRrgKi0FaQf6mb_rb3wF2-FvjAaHNdyC_YjljW8ksXnatboGy7swk-gf4xvaj6sVMM_efhFP2OmO_yjYx9-svvrExp_dFnCU2kl2VDsFN94NJOW9fnbva4RoDUDdSIN81FYXq7C6Yy2p5uULfXZ8GpywBc=',1,1);
CREATE TABLE "notifications_notification" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "event" text NOT NULL, "status" varchar(8) NOT NULL, "error" text NOT NULL, "tries" integer NOT NULL, "created_at" datetime NOT NULL, "due_at" datetime NULL, "channel_id" integer NOT NULL REFERENCES "notifications_channel" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "notifications_notification" VALUES(1,'{"id":"6e45d6a1-63bf-4306-84d3-77040440e27e","event":"break","project":"runtime","branch":"main","title":"runtime: main broke with 42eb973.","url":"http://127.0.0.1:41463/runtime/","culprit":{"sha":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f","subject":"Change","author":"test","url":"http://127.0.0.1:41463/runtime/commit/42eb973f0fde19ed9880c24eced3cb9ce648fd9f"},"last_good":"da07446580727608bddad7a8d552ff76f6634789","first_bad":"42eb973f0fde19ed9880c24eced3cb9ce648fd9f","cases":[{"case":"unit/old","target":"default","summary":"KeyError: ''x''","url":"http://127.0.0.1:41463/runtime/trial/1/case?id=unit%2Fold&target=default"}],"more_cases":0}','failed','127.0.0.1 answered 403',1,'2026-12-31 08:26:40.958667',NULL,1);
INSERT INTO "notifications_notification" VALUES(2,'{"id":"623a4812-f15f-47a5-b860-03bb00c9f5c8","event":"test","project":"runtime","branch":"main","title":"runtime: main will send its breaks, regressions and recoveries here.","url":"http://127.0.0.1:41463/runtime/","culprit":null,"last_good":null,"first_bad":null,"cases":[],"more_cases":0}','failed','127.0.0.1 answered 403',1,'2026-12-31 08:27:05.725503',NULL,1);
CREATE TABLE "notifications_toldregression" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "target" varchar(64) NOT NULL, "metric" text NOT NULL, "shift_id" integer NOT NULL, "position" integer NOT NULL, "case_id" integer NOT NULL REFERENCES "results_case" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "notifications_watch" ("project_id" integer NOT NULL PRIMARY KEY REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, "stamp" varchar(16) NOT NULL, "failing" text NOT NULL CHECK ((JSON_VALID("failing") OR "failing" IS NULL)), "held_since" datetime NULL);
INSERT INTO "notifications_watch" VALUES(1,'56c8b3931fe8052a','{"unit/old": "42eb973f0fde19ed9880c24eced3cb9ce648fd9f"}',NULL);
CREATE TABLE "projects_activity" ("project_id" integer NOT NULL PRIMARY KEY REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, "history" bigint NOT NULL, "verdicts" bigint NOT NULL);
INSERT INTO "projects_activity" VALUES(1,13,15);
CREATE TABLE "projects_auditentry" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "actor" varchar(255) NOT NULL, "action" text NOT NULL, "at" datetime NOT NULL, "pull_id" integer NULL REFERENCES "projects_pull" ("id") DEFERRABLE INITIALLY DEFERRED, "diff" text DEFAULT '' NOT NULL, "project_id" integer NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "projects_auditentry" VALUES(1,'the command line','added notifications by webhook to 127.0.0.1, which may be a private address','2026-12-31 08:26:31.459376',NULL,'',1);
INSERT INTO "projects_auditentry" VALUES(2,'maintainer','waived smoke/(run) for 14 days: a known crash','2026-12-31 08:27:04.973136',1,'',1);
INSERT INTO "projects_auditentry" VALUES(3,'maintainer','quarantined unit/good for 30 days: a shared machine','2026-12-31 08:27:05.011737',NULL,'',1);
INSERT INTO "projects_auditentry" VALUES(4,'maintainer','retired unit/gone','2026-12-31 08:27:05.023446',NULL,'',1);
INSERT INTO "projects_auditentry" VALUES(5,'maintainer','withdrew upload 2, stray for da07446: the wrong file','2026-12-31 08:27:05.228822',NULL,'',1);
CREATE TABLE "projects_commit" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "sha" varchar(64) NOT NULL, "branch" varchar(255) NOT NULL, "position" integer NULL, "subject" text NOT NULL, "author" text NOT NULL, "committed_at" datetime NOT NULL, "revision" integer NOT NULL, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, "parent_id" integer NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_commit" UNIQUE ("project_id", "sha"));
INSERT INTO "projects_commit" VALUES(1,'42eb973f0fde19ed9880c24eced3cb9ce648fd9f','main',2,'Change','test','2026-12-31 08:26:22',12,1,3);
INSERT INTO "projects_commit" VALUES(2,'12efa239ed6da921d55a9eb10b8563dccdbd7503','',NULL,'Change','test','2026-12-31 08:26:22',8,1,NULL);
INSERT INTO "projects_commit" VALUES(3,'da07446580727608bddad7a8d552ff76f6634789','main',1,'Change','test','2026-12-31 08:26:22',5,1,NULL);
CREATE TABLE "projects_member" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "role" smallint NOT NULL, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_membership" UNIQUE ("project_id", "user_id"));
CREATE TABLE "projects_project" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "slug" varchar(64) NOT NULL UNIQUE, "repository" text NOT NULL, "public" bool NOT NULL, "default_branch" varchar(255) NOT NULL, "other_branches" text NOT NULL CHECK ((JSON_VALID("other_branches") OR "other_branches" IS NULL)), "required_suites" text NOT NULL CHECK ((JSON_VALID("required_suites") OR "required_suites" IS NULL)), "policy_toml" text NOT NULL, "allow_own_waivers" bool NOT NULL, "webhook_secret" text NOT NULL, "created_at" datetime NOT NULL);
INSERT INTO "projects_project" VALUES(1,'runtime','https://git.example/runtime',0,'main','[]','[]','',1,'gAAAAABrNhGzdjrI1wPBkBKbrqz79XLwBAojRr3h9EPeXmjQ22fAQT0EJzrGn8DujpFRMHsXWLulzxYyReK2QsQ-zfVbVe2xjQs68jSG0iXZH9QRdVPiL9pSLa7T5sNQPK-qauRUVaDymwvqlWUwwuKzOjtD8kE96USiz5A0KQQOSpD0TaQ09Ho=','2026-12-31 08:26:27.478673');
CREATE TABLE "projects_pull" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "number" integer unsigned NOT NULL CHECK ("number" >= 0), "title" text NOT NULL, "author" varchar(255) NOT NULL, "url" text NOT NULL, "status" varchar(8) NOT NULL, "draft" bool NOT NULL, "labels" text NOT NULL CHECK ((JSON_VALID("labels") OR "labels" IS NULL)), "source_branch" varchar(255) NOT NULL, "target_branch" varchar(255) NOT NULL, "from_fork" bool NOT NULL, "approved_sha" varchar(64) NOT NULL, "forge_time" datetime NULL, "updated_at" datetime NOT NULL, "head_id" integer NOT NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, "head_committed_at" datetime NULL, CONSTRAINT "one_pull" UNIQUE ("project_id", "number"));
INSERT INTO "projects_pull" VALUES(1,1,'Change 1','author','https://forge.example/team/runtime/pull/1','open',0,'[]','branch-1','main',0,'','2026-01-01 00:00:00','2026-12-31 08:26:35.381936',2,1,NULL);
CREATE TABLE "projects_token" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(100) NOT NULL, "scope" varchar(8) NOT NULL, "digest" varchar(64) NOT NULL UNIQUE, "created_at" datetime NOT NULL, "revoked_at" datetime NULL, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "projects_token" VALUES(1,'first token','upload','df098b0fdcb67596919e69be25b6243987b06b8587744c70df97d7f7e392ee10','2026-12-31 08:26:27.484788',NULL,1);
CREATE TABLE "results_artifact" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(16) NOT NULL, "digest" varchar(64) NOT NULL, "size" bigint NOT NULL, "case_id" integer NOT NULL REFERENCES "results_case" ("id") DEFERRABLE INITIALLY DEFERRED, "run_id" integer NOT NULL REFERENCES "results_run" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_artifact" UNIQUE ("run_id", "case_id", "kind"));
INSERT INTO "results_artifact" VALUES(1,'log','a713964d604f8df456da7d711547308ab7d703f2a0729f6642db869987e3b695',18019,6,9);
INSERT INTO "results_artifact" VALUES(2,'located','40a3a1d7fe0347adec2e8affdb055575b19233314d15bb5ae883797b5c90fce6',493,8,13);
INSERT INTO "results_artifact" VALUES(3,'bundle','8da57256e7cd77ff88932bc1654aead4fe7def05df16b54094f69c03652cee52',35024,8,13);
INSERT INTO "results_artifact" VALUES(4,'located','867be7b1f701e026e870432417b5673411bcb57f29a1477e20936f6bd7891eb7',524,14,15);
INSERT INTO "results_artifact" VALUES(5,'bundle','4987ea562fdf666188871bcf38921d6e6925cd5780d77a5cba7b6ab953056dac',35003,14,15);
INSERT INTO "results_artifact" VALUES(6,'located','a02fdca1555a0ad568cc05c18cc86d4ef206208490368f0f6751581c04381163',700,7,11);
INSERT INTO "results_artifact" VALUES(7,'bundle','852bbe434cfa0dad1d0de047184046c4eb33b9636c351a6d31bdd25218323644',133719,7,11);
INSERT INTO "results_artifact" VALUES(8,'located','28453f23712fa536c4f2d9312f966c4578b1cf34288c6ee3d159bb1da90963ee',1290,18,17);
INSERT INTO "results_artifact" VALUES(9,'bundle','47156f9a04c42b70699efc7e6a6a2d4a9f9158bb6133a9bc31d05d4d524e1a9c',36104,18,17);
CREATE TABLE "results_case" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(500) NOT NULL, "metrics" text NOT NULL CHECK ((JSON_VALID("metrics") OR "metrics" IS NULL)), "suite_id" integer NOT NULL REFERENCES "results_suite" ("id") DEFERRABLE INITIALLY DEFERRED, "retired_at" datetime NULL, CONSTRAINT "one_case" UNIQUE ("suite_id", "name"));
INSERT INTO "results_case" VALUES(1,'old','[["duration", "s", "lower", false]]',1,NULL);
INSERT INTO "results_case" VALUES(2,'good','[["duration", "s", "lower", false]]',1,NULL);
INSERT INTO "results_case" VALUES(3,'gone','[["duration", "s", "lower", false]]',1,'2026-12-31 08:27:05.022918');
INSERT INTO "results_case" VALUES(4,'wrong','[["duration", "s", "lower", false]]',2,NULL);
INSERT INTO "results_case" VALUES(5,'gemm','[["latency", "s", "lower", true]]',3,NULL);
INSERT INTO "results_case" VALUES(6,'(run)','[]',5,NULL);
INSERT INTO "results_case" VALUES(7,'gemm_sum_f32','[["budget_used", "", "lower", false], ["rms_error", "", "lower", false]]',6,NULL);
INSERT INTO "results_case" VALUES(8,'Softsign.test_softsign','[]',7,NULL);
INSERT INTO "results_case" VALUES(9,'Softsign.test_softsign_example','[]',7,NULL);
INSERT INTO "results_case" VALUES(10,'Softsign.test_softsign_example_expanded_ver18','[]',7,NULL);
INSERT INTO "results_case" VALUES(11,'Softsign.test_softsign_expanded_ver18','[]',7,NULL);
INSERT INTO "results_case" VALUES(12,'(summary)','[["pass_rate", "%", "higher", false]]',7,NULL);
INSERT INTO "results_case" VALUES(13,'(one process)','[]',7,NULL);
INSERT INTO "results_case" VALUES(14,'Softsign.v7-f32-3x19','[]',8,NULL);
INSERT INTO "results_case" VALUES(15,'Softsign.v7-f32-3x19-transposed','[]',8,NULL);
INSERT INTO "results_case" VALUES(16,'(summary)','[["pass_rate", "%", "higher", false], ["dropped_ill_conditioned", "", null, false], ["dropped_left_open", "", null, false]]',8,NULL);
INSERT INTO "results_case" VALUES(17,'(one process)','[]',8,NULL);
INSERT INTO "results_case" VALUES(18,'int8','[["top1", "", "higher", true], ["flips", "", "lower", false], ["file_size", "B", "lower", false]]',9,NULL);
CREATE TABLE "results_machine" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "key" varchar(16) NOT NULL UNIQUE, "hardware_key" varchar(16) NOT NULL, "fingerprint" text NOT NULL);
INSERT INTO "results_machine" VALUES(1,'9ddc7fff7683d627','191da5da430afea3','{"hardware":{"cpu":"AMD EPYC (family 26, model 2)","instruction_sets":"SSE4.2 AVX AVX2 FMA F16C AVX-VNNI AVX-512 AVX512-VNNI AVX512-BF16","architecture":"x86_64"},"software":{"os":"Debian GNU/Linux 12 (bookworm), Linux 7.3.0-fc-v793","iree-base-compiler":"3.14.0","iree-base-runtime":"3.14.0","numpy":"2.4.6","onnx":"1.24.0","onnxruntime":"1.32.0","onnxruntime-ep-webgpu":"0.5.0","openvino":"2026.5.1","python":"3.11.7"}}');
CREATE TABLE "results_result" ("outcome" varchar(8) NOT NULL, "values" BLOB NOT NULL, "signature" varchar(64) NULL, "cause" text NULL, "evidence" text NULL, "log" text NOT NULL, "case_id" integer NOT NULL, "run_id" integer NOT NULL, PRIMARY KEY ("run_id", "case_id"));
INSERT INTO "results_result" VALUES('passed',X'9A9999999999B93F',NULL,NULL,NULL,'',1,1);
INSERT INTO "results_result" VALUES('passed',X'9A9999999999B93F',NULL,NULL,NULL,'',2,1);
INSERT INTO "results_result" VALUES('passed',X'9A9999999999B93F',NULL,NULL,NULL,'',3,1);
INSERT INTO "results_result" VALUES('failed',X'9A9999999999B93F','f37df1de42325cfa','{"category":"unknown","line":"KeyError: ''x''","line_number":1,"note":"","signature":"f37df1de42325cfa","size":null,"gap":null,"party":"code","per_case":false,"transient":false,"untested":false,"reach":"later_groups","parts":["0"]}',NULL,'KeyError: ''x''',1,3);
INSERT INTO "results_result" VALUES('passed',X'9A9999999999B93F',NULL,NULL,NULL,'',2,3);
INSERT INTO "results_result" VALUES('failed',X'9A9999999999B93F','f37df1de42325cfa','{"category":"unknown","line":"KeyError: ''x''","line_number":1,"note":"","signature":"f37df1de42325cfa","size":null,"gap":null,"party":"code","per_case":false,"transient":false,"untested":false,"reach":"later_groups","parts":["0"]}',NULL,'KeyError: ''x''',1,4);
INSERT INTO "results_result" VALUES('passed',X'9A9999999999B93F',NULL,NULL,NULL,'',2,4);
INSERT INTO "results_result" VALUES('passed',X'7B14AE47E17A543F',NULL,NULL,NULL,'',5,5);
INSERT INTO "results_result" VALUES('passed',X'7B14AE47E17A543F',NULL,NULL,NULL,'',5,6);
INSERT INTO "results_result" VALUES('error',X'','','{"category":"crash","line":"Segmentation fault","line_number":2001,"note":"segmentation fault (SIGSEGV)","signature":"","size":null,"gap":null,"party":"code","per_case":false,"transient":false,"untested":false,"reach":"any","parts":["0","died"]}',NULL,'',6,9);
INSERT INTO "results_result" VALUES('passed',X'F32CF098808A833F94BADBF417C1C13E',NULL,NULL,'{"outputs":[{"name":"y","inputs":"","shape":[64],"rule":"RMS error ≤ 1e-05 × the largest value","passed":true,"problem":"","problem_kind":null,"budget_used":0.009541515986731563,"drift_floor":0.1,"compared":64,"rms_error":2.1164741273929316e-6,"max_error":4.427711651544541e-6,"rounding_error":null,"cosine":0.9999999999999714,"top1":1.0,"nans":0,"infinities":0,"reference_nans":0,"reference_infinities":0,"wrong_elements":0,"wrong_special_values":0,"would_pass":"tolerance = { rms = 9.6e-08 }","histogram":{"exact":0,"start":3.162277660168379e-8,"counts":[3,5,15,30,11]},"error_map":{"rows_per_cell":1,"columns_per_cell":3,"cells":[[2.6e-6,1.8e-6,2e-6,1.2e-6,1.9e-6,2.2e-6,2.5e-6,1.6e-6,2.9e-6,6.7e-7,1.2e-6,2.6e-6,2.7e-6,2.4e-6,1.3e-6,1.7e-6,2.5e-6,2.8e-6,1.6e-6,1.3e-6,2.7e-6,2.7e-6]]},"worst":[{"index":[1],"expected":16.921238558571027,"actual":16.921234130859375},{"index":[26],"expected":17.756555039123658,"actual":17.756559371948242},{"index":[38],"expected":0.16737551681913665,"actual":0.16737127304077148},{"index":[61],"expected":1.8751581637350687,"actual":1.8751622438430786},{"index":[49],"expected":-5.605499972131694,"actual":-5.605504035949707},{"index":[33],"expected":-9.558341245912242,"actual":-9.558337211608887},{"index":[41],"expected":-7.482894201483612,"actual":-7.482898235321045},{"index":[18],"expected":-18.738044531650722,"actual":-18.738048553466797}],"steps":[]}],"scores":[],"generated":null,"overflows":[],"to_keep_in_fp32":[],"placement":{},"fused":null,"kernels":{},"is_self_check":false,"samples":[],"comparisons":[],"operators":[],"has_launch_times":false,"notes":[]}','',7,10);
INSERT INTO "results_result" VALUES('failed',X'3B32042F124DE340AF33C08047892140','82055e10886207e7','{"category":"accuracy","line":"Output y is off by 39,529 times its limit (RMS error ≤ 1e-05 × the largest value)","line_number":null,"note":"","signature":"82055e10886207e7","size":39528.5682393056,"gap":null,"party":"code","per_case":true,"transient":false,"untested":false,"reach":"any","parts":["2bc983"]}','{"outputs":[{"name":"y","inputs":"","shape":[64],"rule":"RMS error ≤ 1e-05 × the largest value","passed":false,"problem":"","problem_kind":null,"budget_used":39528.5682393056,"drift_floor":0.1,"compared":64,"rms_error":8.76812364908423,"max_error":22.181737275660346,"rounding_error":null,"cosine":0.9999999999999714,"top1":1.0,"nans":0,"infinities":0,"reference_nans":0,"reference_infinities":0,"wrong_elements":0,"wrong_special_values":0,"would_pass":"","histogram":{"exact":0,"start":0.01,"counts":[1,0,3,3,11,29,17]},"error_map":{"rows_per_cell":1,"columns_per_cell":3,"cells":[[12.0,7.5,4.9,13.0,4.7,9.1,11.0,3.1,13.0,7.7,9.4,7.1,4.4,10.0,6.5,11.0,11.0,7.3,9.5,4.4,5.5,12.0]]},"worst":[{"index":[9],"expected":-22.1817385239002,"actual":-44.36347579956055},{"index":[18],"expected":-18.738044531650722,"actual":-37.476097106933594},{"index":[26],"expected":17.756555039123658,"actual":35.513118743896484},{"index":[46],"expected":-17.39741292004229,"actual":-34.794830322265625},{"index":[1],"expected":16.921238558571027,"actual":33.84246826171875},{"index":[54],"expected":16.111294399007917,"actual":32.22258758544922},{"index":[31],"expected":16.006735321607373,"actual":32.01347351074219},{"index":[40],"expected":-15.107752356135219,"actual":-30.215503692626953}],"steps":[]}],"scores":[],"generated":null,"overflows":[],"to_keep_in_fp32":[],"placement":{},"fused":null,"kernels":{},"is_self_check":false,"samples":[],"comparisons":[],"operators":[],"has_launch_times":false,"notes":[]}','',7,11);
INSERT INTO "results_result" VALUES('passed',X'',NULL,NULL,NULL,'',8,12);
INSERT INTO "results_result" VALUES('passed',X'',NULL,NULL,NULL,'',9,12);
INSERT INTO "results_result" VALUES('passed',X'',NULL,NULL,NULL,'',10,12);
INSERT INTO "results_result" VALUES('passed',X'',NULL,NULL,NULL,'',11,12);
INSERT INTO "results_result" VALUES('passed',X'0000000000005940',NULL,NULL,NULL,'',12,12);
INSERT INTO "results_result" VALUES('passed',X'',NULL,NULL,NULL,'',13,12);
INSERT INTO "results_result" VALUES('failed',X'','0291efe4e7a0b499','{"category":"accuracy","line":"Output y is wrong at 60 of 60 places: 1.27642 for 0.638212","line_number":null,"note":"","signature":"0291efe4e7a0b499","size":60.0,"gap":50.0,"party":"code","per_case":false,"transient":false,"untested":false,"reach":"none","parts":["1618dd"]}',NULL,'Output y is wrong at 60 of 60 places: 1.27642 for 0.638212

<
   ir_version: 10,
   opset_import: ["" : 22],
   producer_name: "backend-test"
>
test_softsign (float[3,4,5] x) => (float[3,4,5] y) {
   y = Softsign (x)
}

input x:
[[[ 1.764052  0.400157  0.978738  2.240893  1.867558]
  [-0.977278  0.950088 -0.151357 -0.103219  0.410599]
  [ 0.144044  1.454273  0.761038  0.121675  0.443863]
  [ 0.333674  1.494079 -0.205158  0.313068 -0.854096]]

 [[-2.55299   0.653619  0.864436 -0.742165  2.269755]
  [-1.454366  0.045759 -0.187184  1.532779  1.469359]
  [ 0.154947  0.378163 -0.887786 -1.980796 -0.347912]
  [ 0.156349  1.230291  1.20238  -0.387327 -0.302303]]

 [[-1.048553 -1.420018 -1.70627   1.950775 -0.509652]
  [-0.438074 -1.252795  0.77749  -1.613898 -0.21274 ]
  [-0.895467  0.386903 -0.510805 -1.180632 -0.028182]
  [ 0.428332  0.066517  0.302472 -0.634322 -0.362741]]]
expected y (every error ≤ 1e-05 + 0.001 × |reference|):
[[[ 0.638212  0.285794  0.494627  0.691443  0.651271]
  [-0.494254  0.487203 -0.13146  -0.093562  0.291081]
  [ 0.125907  0.592547  0.432153  0.108476  0.307414]
  [ 0.250192  0.59905  -0.170233  0.238425 -0.460654]]

 [[-0.718547  0.395266  0.463645 -0.426002  0.694167]
  [-0.592563  0.043756 -0.15767   0.605177  0.595037]
  [ 0.13416   0.274396 -0.470279 -0.664519 -0.258112]
  [ 0.135209  0.551628  0.545946 -0.279189 -0.232129]]

 [[-0.511851 -0.58678  -0.630488  0.661106 -0.337596]
  [-0.304626 -0.556107  0.437409 -0.61743  -0.175421]
  [-0.472425  0.278969 -0.338101 -0.541417 -0.02741 ]
  [ 0.299883  0.062369  0.232229 -0.388126 -0.266185]]]
actual y:
[[[ 1.276425  0.571589  0.989255  1.382886  1.302542]
  [-0.988508  0.974405 -0.26292  -0.187123  0.582162]
  [ 0.251815  1.185095  0.864306  0.216952  0.614827]
  [ 0.500384  1.198101 -0.340467  0.476849 -0.921307]]

 [[-1.437094  0.790531  0.92729  -0.852003  1.388333]
  [-1.185125  0.087513 -0.315341  1.210354  1.190073]
  [ 0.268319  0.548792 -0.940558 -1.329038 -0.516224]
  [ 0.270418  1.103256  1.091892 -0.558379 -0.464259]]

 [[-1.023701 -1.17356  -1.260975  1.322212 -0.675192]
  [-0.609251 -1.112214  0.874818 -1.234859 -0.350842]
  [-0.944851  0.557938 -0.676203 -1.082835 -0.05482 ]
  [ 0.599765  0.124737  0.464458 -0.776251 -0.53237 ]]]
',8,13);
INSERT INTO "results_result" VALUES('failed',X'','0291efe4e7a0b499','{"category":"accuracy","line":"Output y is wrong at 2 of 3 places: -1 for -0.5","line_number":null,"note":"","signature":"0291efe4e7a0b499","size":2.0,"gap":50.0,"party":"code","per_case":false,"transient":false,"untested":false,"reach":"none","parts":["1618dd"]}',NULL,'Output y is wrong at 2 of 3 places: -1 for -0.5

<
   ir_version: 10,
   opset_import: ["" : 22],
   producer_name: "backend-test"
>
test_softsign_example (float[3] x) => (float[3] y) {
   y = Softsign (x)
}

input x:
[-1.  0.  1.]
expected y (every error ≤ 1e-05 + 0.001 × |reference|):
[-0.5  0.   0.5]
actual y:
[-1.  0.  1.]
',9,13);
INSERT INTO "results_result" VALUES('failed',X'','0291efe4e7a0b499','{"category":"accuracy","line":"Output y is wrong at 2 of 3 places: -1 for -0.5","line_number":null,"note":"","signature":"0291efe4e7a0b499","size":2.0,"gap":50.0,"party":"code","per_case":false,"transient":false,"untested":false,"reach":"none","parts":["1618dd"]}',NULL,'Output y is wrong at 2 of 3 places: -1 for -0.5

<
   ir_version: 8,
   opset_import: ["" : 18],
   producer_name: "backend-test"
>
test_softsign_example_expanded_ver18 (float[3] x) => (float[3] y) {
   Softsign_test_softsign_example_expanded_function_One = Constant <value: tensor = float {1}> ()
   Softsign_test_softsign_example_expanded_function_OneCast = CastLike (Softsign_test_softsign_example_expanded_function_One, x)
   Softsign_test_softsign_example_expanded_function_AbsInput = Abs (x)
   Softsign_test_softsign_example_expanded_function_OneAddAbsInput = Add (Softsign_test_softsign_example_expanded_function_OneCast, Softsign_test_softsign_example_expanded_function_AbsInput)
   y = Div (x, Softsign_test_softsign_example_expanded_function_OneAddAbsInput)
}

input x:
[-1.  0.  1.]
expected y (every error ≤ 1e-05 + 0.001 × |reference|):
[-0.5  0.   0.5]
actual y:
[-1.  0.  1.]
',10,13);
INSERT INTO "results_result" VALUES('failed',X'','0291efe4e7a0b499','{"category":"accuracy","line":"Output y is wrong at 60 of 60 places: 1.27642 for 0.638212","line_number":null,"note":"","signature":"0291efe4e7a0b499","size":60.0,"gap":50.0,"party":"code","per_case":false,"transient":false,"untested":false,"reach":"none","parts":["1618dd"]}',NULL,'Output y is wrong at 60 of 60 places: 1.27642 for 0.638212

<
   ir_version: 8,
   opset_import: ["" : 18],
   producer_name: "backend-test"
>
test_softsign_expanded_ver18 (float[3,4,5] x) => (float[3,4,5] y) {
   Softsign_test_softsign_expanded_function_One = Constant <value: tensor = float {1}> ()
   Softsign_test_softsign_expanded_function_OneCast = CastLike (Softsign_test_softsign_expanded_function_One, x)
   Softsign_test_softsign_expanded_function_AbsInput = Abs (x)
   Softsign_test_softsign_expanded_function_OneAddAbsInput = Add (Softsign_test_softsign_expanded_function_OneCast, Softsign_test_softsign_expanded_function_AbsInput)
   y = Div (x, Softsign_test_softsign_expanded_function_OneAddAbsInput)
}

input x:
[[[ 1.764052  0.400157  0.978738  2.240893  1.867558]
  [-0.977278  0.950088 -0.151357 -0.103219  0.410599]
  [ 0.144044  1.454273  0.761038  0.121675  0.443863]
  [ 0.333674  1.494079 -0.205158  0.313068 -0.854096]]

 [[-2.55299   0.653619  0.864436 -0.742165  2.269755]
  [-1.454366  0.045759 -0.187184  1.532779  1.469359]
  [ 0.154947  0.378163 -0.887786 -1.980796 -0.347912]
  [ 0.156349  1.230291  1.20238  -0.387327 -0.302303]]

 [[-1.048553 -1.420018 -1.70627   1.950775 -0.509652]
  [-0.438074 -1.252795  0.77749  -1.613898 -0.21274 ]
  [-0.895467  0.386903 -0.510805 -1.180632 -0.028182]
  [ 0.428332  0.066517  0.302472 -0.634322 -0.362741]]]
expected y (every error ≤ 1e-05 + 0.001 × |reference|):
[[[ 0.638212  0.285794  0.494627  0.691443  0.651271]
  [-0.494254  0.487203 -0.13146  -0.093562  0.291081]
  [ 0.125907  0.592547  0.432153  0.108476  0.307414]
  [ 0.250192  0.59905  -0.170233  0.238425 -0.460654]]

 [[-0.718547  0.395266  0.463645 -0.426002  0.694167]
  [-0.592563  0.043756 -0.15767   0.605177  0.595037]
  [ 0.13416   0.274396 -0.470279 -0.664519 -0.258112]
  [ 0.135209  0.551628  0.545946 -0.279189 -0.232129]]

 [[-0.511851 -0.58678  -0.630488  0.661106 -0.337596]
  [-0.304626 -0.556107  0.437409 -0.61743  -0.175421]
  [-0.472425  0.278969 -0.338101 -0.541417 -0.02741 ]
  [ 0.299883  0.062369  0.232229 -0.388126 -0.266185]]]
actual y:
[[[ 1.276425  0.571589  0.989255  1.382886  1.302542]
  [-0.988508  0.974405 -0.26292  -0.187123  0.582162]
  [ 0.251815  1.185095  0.864306  0.216952  0.614827]
  [ 0.500384  1.198101 -0.340467  0.476849 -0.921307]]

 [[-1.437094  0.790531  0.92729  -0.852003  1.388333]
  [-1.185125  0.087513 -0.315341  1.210354  1.190073]
  [ 0.268319  0.548792 -0.940558 -1.329038 -0.516224]
  [ 0.270418  1.103256  1.091892 -0.558379 -0.464259]]

 [[-1.023701 -1.17356  -1.260975  1.322212 -0.675192]
  [-0.609251 -1.112214  0.874818 -1.234859 -0.350842]
  [-0.944851  0.557938 -0.676203 -1.082835 -0.05482 ]
  [ 0.599765  0.124737  0.464458 -0.776251 -0.53237 ]]]
',11,13);
INSERT INTO "results_result" VALUES('passed',X'',NULL,NULL,NULL,'',14,14);
INSERT INTO "results_result" VALUES('passed',X'',NULL,NULL,NULL,'',15,14);
INSERT INTO "results_result" VALUES('passed',X'000000000000594000000000000000000000000000000840',NULL,NULL,NULL,'',16,14);
INSERT INTO "results_result" VALUES('passed',X'',NULL,NULL,NULL,'',17,14);
INSERT INTO "results_result" VALUES('failed',X'','0291efe4e7a0b499','{"category":"accuracy","line":"Output y0 is wrong at 57 of 57 places: -0.348885 for -0.174442","line_number":null,"note":"","signature":"0291efe4e7a0b499","size":57.0,"gap":50.0,"party":"code","per_case":false,"transient":false,"untested":false,"reach":"none","parts":["70b1c1"]}',NULL,'Output y0 is wrong at 57 of 57 places: -0.348885 for -0.174442

<
   ir_version: 4,
   opset_import: ["" : 7]
>
generated (float[3,19] x0) => (float[3,19] y0) {
   [Softsign_y0] y0 = Softsign (x0)
}

input x0:
[[-0.211302  0.176847  1.013607  1.176522  0.605891 -1.72205   1.547627  2.271544 -1.218639
   0.041986 -0.833666  0.856964  0.41574  -0.769069  0.91272   0.039632 -0.286964 -0.480696
   1.545983]
 [ 0.81313   0.190006 -1.747769  1.085775  1.766512  0.053577 -0.150866  0.5734    0.675239
   0.982421  0.043298 -0.71708  -1.018034  0.174711  1.128135  1.005891  0.285278  0.513513
  -0.162862]
 [ 0.810742  1.715846 -1.700512 -1.434739 -2.269602 -0.392871  0.83135   1.818138 -1.094076
   0.070658  1.384263 -0.800661 -0.966766  1.155518 -0.222141  2.221789 -0.008606 -0.432818
  -0.774563]]
expected y0 (every error ≤ 0.00014 + 0.0002 × |reference|):
[[-0.174442  0.150272  0.503379  0.540551  0.377293 -0.63263   0.607478  0.694334 -0.549273
   0.040295 -0.454644  0.461487  0.293656 -0.434731  0.477184  0.038121 -0.222977 -0.324642
   0.607224]
 [ 0.448468  0.159668 -0.636068  0.520562  0.638534  0.050853 -0.131089  0.364434  0.40307
   0.495566  0.041501 -0.417616 -0.504468  0.148727  0.530105  0.501468  0.221958  0.339285
  -0.140053]
 [ 0.44774   0.631791 -0.6297   -0.589278 -0.694152 -0.282058  0.453955  0.645156 -0.522462
   0.065995  0.580583 -0.444648 -0.491551  0.536074 -0.181763  0.689613 -0.008533 -0.302075
  -0.436481]]
actual y0:
[[-0.348885  0.300543  1.006757  1.081103  0.754585 -1.26526   1.214956  1.388668 -1.098547
   0.080589 -0.909289  0.922973  0.587311 -0.869462  0.954369  0.076242 -0.445955 -0.649284
   1.214449]
 [ 0.896935  0.319336 -1.272137  1.041124  1.277068  0.101705 -0.262178  0.728868  0.80614
   0.991133  0.083001 -0.835232 -1.008937  0.297453  1.06021   1.002937  0.443917  0.678571
  -0.280105]
 [ 0.89548   1.263581 -1.2594   -1.178557 -1.388305 -0.564116  0.90791   1.290312 -1.044925
   0.131989  1.161166 -0.889297 -0.983102  1.072149 -0.363527  1.379227 -0.017066 -0.60415
  -0.872962]]
',14,15);
INSERT INTO "results_result" VALUES('failed',X'','0291efe4e7a0b499','{"category":"accuracy","line":"Output y is wrong at 57 of 57 places: 0.39209 for 0.196045","line_number":null,"note":"","signature":"0291efe4e7a0b499","size":57.0,"gap":50.0,"party":"code","per_case":false,"transient":false,"untested":false,"reach":"none","parts":["1618dd"]}',NULL,'Output y is wrong at 57 of 57 places: 0.39209 for 0.196045

<
   ir_version: 4,
   opset_import: ["" : 7]
>
generated (float[19,3] turned) => (float[19,3] y) {
   [Transpose_x0] x0 = Transpose <perm: ints = [1, 0]> (turned)
   [Softsign_y0] y0 = Softsign (x0)
   [Transpose_y] y = Transpose <perm: ints = [1, 0]> (y0)
}

input turned:
[[ 2.438506e-01 -7.600631e-01  8.840116e-01]
 [-2.802486e-01 -8.370444e-01  1.363469e+00]
 [-4.516748e-01 -1.776280e+00  3.739498e-01]
 [ 1.904959e+00  7.103707e-01  5.217043e-01]
 [-9.045933e-01 -7.686867e-01 -8.014427e-01]
 [ 8.651418e-01 -4.637044e-01  6.537695e-02]
 [-1.320045e+00 -4.339135e-01 -1.413203e+00]
 [-5.642831e-01  1.064672e+00  1.765508e+00]
 [-2.057805e-01  2.243778e-01 -1.106396e-01]
 [-1.219429e+00 -4.672482e-01 -2.213272e+00]
 [-8.466084e-01 -1.564573e+00 -1.350823e+00]
 [-1.253600e-01 -1.067831e+00 -4.882360e-01]
 [ 2.121558e+00  1.175385e-01 -1.397723e+00]
 [-5.589570e-04 -1.173760e+00 -2.127292e-01]
 [ 1.265109e+00 -4.730616e-01  7.612703e-01]
 [-1.022027e+00 -6.957330e-03  2.207957e+00]
 [-5.004458e-01 -4.934726e-01  5.168010e-01]
 [-2.124291e-01  5.206025e-01  4.271989e-01]
 [ 5.754181e-01 -4.549454e-01  3.465776e-01]]
expected y (every error ≤ 0.00014 + 0.0002 × |reference|):
[[ 1.960449e-01 -4.318385e-01  4.692177e-01]
 [-2.189017e-01 -4.556473e-01  5.768931e-01]
 [-3.111405e-01 -6.398058e-01  2.721713e-01]
 [ 6.557610e-01  4.153314e-01  3.428421e-01]
 [-4.749535e-01 -4.346088e-01 -4.448894e-01]
 [ 4.638477e-01 -3.168020e-01  6.136509e-02]
 [-5.689740e-01 -3.026078e-01 -5.856130e-01]
 [-3.607295e-01  5.156615e-01  6.384028e-01]
 [-1.706616e-01  1.832587e-01 -9.961791e-02]
 [-5.494337e-01 -3.184520e-01 -6.887907e-01]
 [-4.584667e-01 -6.100715e-01 -5.746171e-01]
 [-1.113954e-01 -5.164016e-01 -3.280635e-01]
 [ 6.796471e-01  1.051763e-01 -5.829377e-01]
 [-5.586447e-04 -5.399676e-01 -1.754136e-01]
 [ 5.585202e-01 -3.211417e-01  4.322280e-01]
 [-5.054469e-01 -6.909260e-03  6.882751e-01]
 [-3.335314e-01 -3.304196e-01  3.407177e-01]
 [-1.752095e-01  3.423659e-01  2.993268e-01]
 [ 3.652479e-01 -3.126890e-01  2.573766e-01]]
actual y:
[[ 3.920898e-01 -8.636771e-01  9.384354e-01]
 [-4.378034e-01 -9.112946e-01  1.153786e+00]
 [-6.222810e-01 -1.279612e+00  5.443427e-01]
 [ 1.311522e+00  8.306628e-01  6.856842e-01]
 [-9.499070e-01 -8.692175e-01 -8.897788e-01]
 [ 9.276955e-01 -6.336039e-01  1.227302e-01]
 [-1.137948e+00 -6.052157e-01 -1.171226e+00]
 [-7.214591e-01  1.031323e+00  1.276806e+00]
 [-3.413233e-01  3.665173e-01 -1.992358e-01]
 [-1.098867e+00 -6.369041e-01 -1.377582e+00]
 [-9.169334e-01 -1.220143e+00 -1.149234e+00]
 [-2.227908e-01 -1.032803e+00 -6.561271e-01]
 [ 1.359294e+00  2.103525e-01 -1.165875e+00]
 [-1.117289e-03 -1.079935e+00 -3.508272e-01]
 [ 1.117040e+00 -6.422836e-01  8.644560e-01]
 [-1.010894e+00 -1.381852e-02  1.376550e+00]
 [-6.670628e-01 -6.608392e-01  6.814355e-01]
 [-3.504190e-01  6.847318e-01  5.986536e-01]
 [ 7.304958e-01 -6.253780e-01  5.147532e-01]]
',15,15);
INSERT INTO "results_result" VALUES('passed',X'CDCCCCCCCCCCEC3F00000000000000000000000000CDB840',NULL,NULL,'{"outputs":[],"scores":[{"metric":"top1","values":[0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],"ids":[],"reference":[0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],"lower_is_better":false,"min_effect":0.0,"remarks":{}},{"metric":"share_intact","values":[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],"ids":[],"reference":[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],"lower_is_better":false,"min_effect":0.15,"remarks":{}}],"generated":null,"overflows":[],"to_keep_in_fp32":[],"placement":{},"fused":null,"kernels":{},"is_self_check":false,"samples":[],"comparisons":[],"operators":[],"has_launch_times":false,"notes":["It keeps 100% of the reference''s score. Beside the reference, 50 examples can show a loss of 0.140 in top1."]}','',18,16);
INSERT INTO "results_result" VALUES('passed',X'CDCCCCCCCCCCEC3F00000000000000000000000000CDB840',NULL,NULL,'{"outputs":[],"scores":[{"metric":"top1","values":[0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],"ids":[],"reference":[0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],"lower_is_better":false,"min_effect":0.0,"remarks":{}},{"metric":"share_intact","values":[0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,1.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,1.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0],"ids":[],"reference":[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],"lower_is_better":false,"min_effect":0.15,"remarks":{}}],"generated":null,"overflows":[],"to_keep_in_fp32":[],"placement":{},"fused":null,"kernels":{},"is_self_check":false,"samples":[],"comparisons":[],"operators":[],"has_launch_times":false,"notes":["It keeps 100% of the reference''s score. Beside the reference, 50 examples can show a loss of 0.140 in top1."]}','',18,17);
CREATE TABLE "results_run" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "target" varchar(64) NOT NULL, "key" varchar(255) NOT NULL, "part" integer unsigned NOT NULL CHECK ("part" >= 0), "parts" integer unsigned NOT NULL CHECK ("parts" >= 0), "recipe" varchar(16) NOT NULL, "runner" varchar(100) NOT NULL, "trusted" bool NOT NULL, "whole" bool NOT NULL, "coverage" text NULL, "created_at" datetime NOT NULL, "commit_id" integer NOT NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "machine_id" integer NULL REFERENCES "results_machine" ("id") DEFERRABLE INITIALLY DEFERRED, "suite_id" integer NOT NULL REFERENCES "results_suite" ("id") DEFERRABLE INITIALLY DEFERRED, "harness" varchar(16) NOT NULL, "own_gates" text NULL CHECK ((JSON_VALID("own_gates") OR "own_gates" IS NULL)), "written" text NULL, CONSTRAINT "one_run" UNIQUE ("commit_id", "suite_id", "target", "key", "part", "parts", "trusted"));
INSERT INTO "results_run" VALUES(1,'default','1524e8267812f81eed5438d69ff8cede993f55d793636068010cf8927a7c5d02',1,1,'','',1,1,NULL,'2026-12-31 08:26:35.436613',3,NULL,1,'',NULL,'{"files":1,"exit_code":null}');
INSERT INTO "results_run" VALUES(3,'default','acc21cbad011f9775936cd1b7e63ef02d15f80f3b2f8bfa221d498919eee3f12',1,1,'','',1,1,NULL,'2026-12-31 08:26:35.812364',1,NULL,1,'',NULL,'{"files":1,"exit_code":null}');
INSERT INTO "results_run" VALUES(4,'default','ef521396f7c9a4ef',1,1,'','',0,1,NULL,'2026-12-31 08:26:35.866888',2,NULL,1,'',NULL,'{"files":1,"exit_code":null}');
INSERT INTO "results_run" VALUES(5,'default','47abd5437b0675174c242bf8829bfa56a35626be226443786f1adf95cfaf4f2b',1,1,'','',1,1,NULL,'2026-12-31 08:26:35.926775',1,NULL,3,'',NULL,'{"files":1,"exit_code":null}');
INSERT INTO "results_run" VALUES(6,'default','47abd5437b0675174c242bf8829bfa56a35626be226443786f1adf95cfaf4f2b',1,1,'','',0,1,NULL,'2026-12-31 08:26:36.009297',2,NULL,3,'',NULL,'{"files":1,"exit_code":null}');
INSERT INTO "results_run" VALUES(7,'default','f1a9c449b6fff365d1fa152eea994fbf1c745753749c4f4caa0471a64d7d6d39',1,1,'','',1,1,'{"files":{"adapter.py":{"covered":[4],"missed":[5]}}}','2026-12-31 08:26:36.091248',1,NULL,4,'',NULL,'{"files":0,"exit_code":null}');
INSERT INTO "results_run" VALUES(8,'default','f1a9c449b6fff365d1fa152eea994fbf1c745753749c4f4caa0471a64d7d6d39',1,1,'','',0,1,'{"files":{"adapter.py":{"covered":[4],"missed":[5]}}}','2026-12-31 08:26:36.141647',2,NULL,4,'',NULL,'{"files":0,"exit_code":null}');
INSERT INTO "results_run" VALUES(9,'default','0d3cd476044cab7b897429cd7c375b6b8a086301e6a5cd66f68fc097c97034ed',1,1,'','',0,1,NULL,'2026-12-31 08:26:36.246744',2,NULL,5,'',NULL,'{"files":0,"exit_code":139}');
INSERT INTO "results_run" VALUES(10,'cpu','job 5 claim 1 attempt 1',1,1,'10debb9582d437bc','local',1,1,NULL,'2026-12-31 08:26:39.397133',1,1,6,'0b0192f376224bd5',NULL,NULL);
INSERT INTO "results_run" VALUES(11,'cpu','job 5 claim 1 attempt 1',1,1,'10debb9582d437bc','local',0,1,NULL,'2026-12-31 08:26:39.819817',2,1,6,'0b0192f376224bd5',NULL,NULL);
INSERT INTO "results_run" VALUES(12,'cpu','job 6 claim 1 attempt 1',1,1,'f3464f4395ff12de','local',1,1,NULL,'2026-12-31 08:26:47.610015',1,1,7,'0b0192f376224bd5',NULL,NULL);
INSERT INTO "results_run" VALUES(13,'cpu','job 6 claim 1 attempt 1',1,1,'f3464f4395ff12de','local',0,1,NULL,'2026-12-31 08:26:48.228835',2,1,7,'0b0192f376224bd5',NULL,NULL);
INSERT INTO "results_run" VALUES(14,'cpu','job 7 claim 1 attempt 1',1,1,'2528e57dd156d9e5','local',1,1,NULL,'2026-12-31 08:26:49.133170',1,1,8,'0b0192f376224bd5',NULL,NULL);
INSERT INTO "results_run" VALUES(15,'cpu','job 7 claim 1 attempt 1',1,1,'2528e57dd156d9e5','local',0,1,NULL,'2026-12-31 08:26:49.578565',2,1,8,'0b0192f376224bd5',NULL,NULL);
INSERT INTO "results_run" VALUES(16,'cpu','job 8 claim 1 attempt 1',1,1,'5435548cf2070efe','local',1,1,NULL,'2026-12-31 08:26:52.478246',1,1,9,'0b0192f376224bd5',NULL,NULL);
INSERT INTO "results_run" VALUES(17,'cpu','job 8 claim 1 attempt 1',1,1,'5435548cf2070efe','local',0,1,NULL,'2026-12-31 08:26:52.506788',2,1,9,'0b0192f376224bd5',NULL,NULL);
CREATE TABLE "results_suite" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(64) NOT NULL, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_suite" UNIQUE ("project_id", "name"));
INSERT INTO "results_suite" VALUES(1,'unit',1);
INSERT INTO "results_suite" VALUES(2,'stray',1);
INSERT INTO "results_suite" VALUES(3,'speed',1);
INSERT INTO "results_suite" VALUES(4,'coverage',1);
INSERT INTO "results_suite" VALUES(5,'smoke',1);
INSERT INTO "results_suite" VALUES(6,'verify',1);
INSERT INTO "results_suite" VALUES(7,'conformance',1);
INSERT INTO "results_suite" VALUES(8,'generated',1);
INSERT INTO "results_suite" VALUES(9,'quality',1);
CREATE TABLE "socialaccount_socialaccount" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "provider" varchar(200) NOT NULL, "uid" varchar(191) NOT NULL, "last_login" datetime NOT NULL, "date_joined" datetime NOT NULL, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "extra_data" text NOT NULL CHECK ((JSON_VALID("extra_data") OR "extra_data" IS NULL)));
CREATE TABLE "socialaccount_socialapp" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "provider" varchar(30) NOT NULL, "name" varchar(40) NOT NULL, "client_id" varchar(191) NOT NULL, "secret" varchar(191) NOT NULL, "key" varchar(191) NOT NULL, "provider_id" varchar(200) NOT NULL, "settings" text NOT NULL CHECK ((JSON_VALID("settings") OR "settings" IS NULL)));
CREATE TABLE "socialaccount_socialtoken" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "token" text NOT NULL, "token_secret" text NOT NULL, "expires_at" datetime NULL, "account_id" integer NOT NULL REFERENCES "socialaccount_socialaccount" ("id") DEFERRABLE INITIALLY DEFERRED, "app_id" integer NULL REFERENCES "socialaccount_socialapp" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "trends_bisectstep" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "answer" varchar(8) NOT NULL, "note" text NOT NULL, "trial_id" integer NOT NULL UNIQUE REFERENCES "jobs_trial" ("id") DEFERRABLE INITIALLY DEFERRED, "shift_id" integer NOT NULL REFERENCES "trends_shift" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "trends_scan" ("project_id" integer NOT NULL PRIMARY KEY REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, "stamp" varchar(16) NOT NULL, "series_stamps" text NOT NULL CHECK ((JSON_VALID("series_stamps") OR "series_stamps" IS NULL)), "started_at" datetime NOT NULL, "behind_since" datetime NULL, "rests_until" datetime NOT NULL);
INSERT INTO "trends_scan" VALUES(1,'12','{"37760f6463b5b5f2": "de3fa476f87f004a", "975fbcc108350d86": "ff689cf2929f3065", "b52b1313efefcddf": "f7f916f975c216cf", "62270a124345ad15": "e1141eea0d23bd10", "41c2905a744e14b9": "3bb9ec61898e74ad", "9da60e4e76bfa17f": "d35d050e899f5072", "4a4d213784c2bbb0": "53e2d15779b39e67", "1694db6368c15888": "3034abc6672a943d"}','2026-12-31 08:26:54.993134',NULL,'2026-12-31 08:26:56.813607');
CREATE TABLE "trends_shift" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "branch" varchar(255) NOT NULL, "target" varchar(64) NOT NULL, "hardware_key" varchar(16) NOT NULL, "kind" varchar(8) NOT NULL, "metric" text NOT NULL, "unit" text NOT NULL, "before" real NULL, "after" real NULL, "is_loss" bool NOT NULL, "is_tentative" bool NOT NULL, "signature" varchar(64) NOT NULL, "cause" text NOT NULL, "search" varchar(10) NOT NULL, "note" text NOT NULL, "acknowledged_by" varchar(255) NOT NULL, "acknowledged_at" datetime NULL, "case_id" integer NOT NULL REFERENCES "results_case" ("id") DEFERRABLE INITIALLY DEFERRED, "first_bad_id" integer NOT NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "last_good_id" integer NOT NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" integer NOT NULL REFERENCES "projects_project" ("id") DEFERRABLE INITIALLY DEFERRED, "seen_at_id" integer NOT NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "unseen_at_id" integer NOT NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED, "fixed_in_id" integer NULL REFERENCES "projects_commit" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "trends_shift" VALUES(1,'main','default','','failure','','',NULL,NULL,1,0,'f37df1de42325cfa','KeyError: ''x''','','','',NULL,1,1,3,1,1,3,NULL);
CREATE UNIQUE INDEX "auth_group_permissions_group_id_permission_id_0cd325b0_uniq" ON "auth_group_permissions" ("group_id", "permission_id");
CREATE INDEX "auth_group_permissions_group_id_b120cbf9" ON "auth_group_permissions" ("group_id");
CREATE INDEX "auth_group_permissions_permission_id_84c5c92e" ON "auth_group_permissions" ("permission_id");
CREATE UNIQUE INDEX "auth_user_groups_user_id_group_id_94350c0c_uniq" ON "auth_user_groups" ("user_id", "group_id");
CREATE INDEX "auth_user_groups_user_id_6a12ed8b" ON "auth_user_groups" ("user_id");
CREATE INDEX "auth_user_groups_group_id_97559544" ON "auth_user_groups" ("group_id");
CREATE UNIQUE INDEX "auth_user_user_permissions_user_id_permission_id_14a6b632_uniq" ON "auth_user_user_permissions" ("user_id", "permission_id");
CREATE INDEX "auth_user_user_permissions_user_id_a95ead1b" ON "auth_user_user_permissions" ("user_id");
CREATE INDEX "auth_user_user_permissions_permission_id_1fbb5f2c" ON "auth_user_user_permissions" ("permission_id");
CREATE INDEX "account_emailconfirmation_email_address_id_5b7f8c58" ON "account_emailconfirmation" ("email_address_id");
CREATE UNIQUE INDEX "account_emailaddress_user_id_email_987c8728_uniq" ON "account_emailaddress" ("user_id", "email");
CREATE UNIQUE INDEX "unique_verified_email" ON "account_emailaddress" ("email") WHERE "verified";
CREATE INDEX "account_emailaddress_user_id_2c513194" ON "account_emailaddress" ("user_id");
CREATE INDEX "account_emailaddress_email_03be32b2" ON "account_emailaddress" ("email");
CREATE UNIQUE INDEX "unique_primary_email" ON "account_emailaddress" ("user_id", "primary") WHERE "primary";
CREATE INDEX "accounts_cache_expires" ON "accounts_cache" ("expires");
CREATE UNIQUE INDEX "django_content_type_app_label_model_76bd3d3b_uniq" ON "django_content_type" ("app_label", "model");
CREATE UNIQUE INDEX "auth_permission_content_type_id_codename_01ab375a_uniq" ON "auth_permission" ("content_type_id", "codename");
CREATE INDEX "auth_permission_content_type_id_2f476e4b" ON "auth_permission" ("content_type_id");
CREATE INDEX "projects_token_project_id_2f9ce753" ON "projects_token" ("project_id");
CREATE INDEX "projects_member_user_id_d342231d" ON "projects_member" ("user_id");
CREATE INDEX "projects_member_project_id_ca8e0c4d" ON "projects_member" ("project_id");
CREATE INDEX "projects_commit_parent_id_b71e0d6c" ON "projects_commit" ("parent_id");
CREATE INDEX "commit_order" ON "projects_commit" ("project_id", "branch", "position");
CREATE INDEX "projects_pull_head_id_cb368f02" ON "projects_pull" ("head_id");
CREATE INDEX "forges_delivery_due_at_8c85c0e0" ON "forges_delivery" ("due_at");
CREATE INDEX "forges_delivery_received_at_f02dcc8c" ON "forges_delivery" ("received_at");
CREATE INDEX "forges_post_due_at_d94994f8" ON "forges_post" ("due_at");
CREATE INDEX "forges_post_commit_id_ac5d65a2" ON "forges_post" ("commit_id");
CREATE INDEX "forges_post_pull_id_302b25fd" ON "forges_post" ("pull_id");
CREATE INDEX "recent_writes" ON "forges_write" ("account", "at");
CREATE INDEX "projects_auditentry_pull_id_a42fdb19" ON "projects_auditentry" ("pull_id");
CREATE INDEX "projects_auditentry_project_id_f9ee1ebb" ON "projects_auditentry" ("project_id");
CREATE INDEX "by_cause" ON "results_result" ("signature") WHERE "signature" > '';
CREATE INDEX "failures" ON "results_result" ("run_id") WHERE "signature" IS NOT NULL;
CREATE INDEX "results_artifact_digest_ac9b2191" ON "results_artifact" ("digest");
CREATE INDEX "results_artifact_case_id_8a85a59f" ON "results_artifact" ("case_id");
CREATE INDEX "results_run_suite_id_83e937cd" ON "results_run" ("suite_id");
CREATE INDEX "jobs_job_runner_id_79bb7813" ON "jobs_job" ("runner_id");
CREATE INDEX "job_order" ON "jobs_job" ("status", "queue", "priority");
CREATE INDEX "jobs_merge_base_id_3968cf45" ON "jobs_merge" ("base_id");
CREATE INDEX "jobs_merge_trial_id_5a13c1c9" ON "jobs_merge" ("trial_id");
CREATE INDEX "jobs_withdrawal_commit_id_ad1bb453" ON "jobs_withdrawal" ("commit_id");
CREATE INDEX "jobs_withdrawal_suite_id_a08f20d4" ON "jobs_withdrawal" ("suite_id");
CREATE UNIQUE INDEX "jobs_withdrawal_held_withdrawal_id_commit_id_1bbe682b_uniq" ON "jobs_withdrawal_held" ("withdrawal_id", "commit_id");
CREATE INDEX "jobs_withdrawal_held_withdrawal_id_e2337f3c" ON "jobs_withdrawal_held" ("withdrawal_id");
CREATE INDEX "jobs_withdrawal_held_commit_id_ebb76aea" ON "jobs_withdrawal_held" ("commit_id");
CREATE INDEX "gate_exemption_project_id_0c9701fb" ON "gate_exemption" ("project_id");
CREATE INDEX "gate_exemption_pull_id_57cded55" ON "gate_exemption" ("pull_id");
CREATE INDEX "gate_exemption_head_id_0e784dc6" ON "gate_exemption" ("head_id");
CREATE INDEX "gate_storedfinding_verdict_id_37333fab" ON "gate_storedfinding" ("verdict_id");
CREATE INDEX "gate_storedverdict_expires_at_1aa73d6c" ON "gate_storedverdict" ("expires_at");
CREATE INDEX "gate_storedverdict_judged_at_8018e549" ON "gate_storedverdict" ("judged_at");
CREATE UNIQUE INDEX "one_trial_a_commit" ON "jobs_trial" ("head_id", "kind", "branch") WHERE "kind" IN ('commit', 'queue', 'branch');
CREATE INDEX "jobs_trial_plan_due_80004f07" ON "jobs_trial" ("plan_due");
CREATE INDEX "jobs_trial_base_id_f5a87ab2" ON "jobs_trial" ("base_id");
CREATE INDEX "jobs_trial_merged_with_id_2b120a35" ON "jobs_trial" ("merged_with_id");
CREATE INDEX "jobs_trial_head_id_6fb311f8" ON "jobs_trial" ("head_id");
CREATE INDEX "jobs_trial_pull_id_8fbb5251" ON "jobs_trial" ("pull_id");
CREATE INDEX "jobs_trial_queue_base_id_a44eef1c" ON "jobs_trial" ("queue_base_id");
CREATE INDEX "stale_trials" ON "jobs_trial" ("stale_since") WHERE "stale_since" IS NOT NULL;
CREATE INDEX "unread_pushes" ON "jobs_trial" ("unread_push_at") WHERE "unread_push_at" IS NOT NULL;
CREATE INDEX "live_trials" ON "jobs_trial" ("kind", "project_id") WHERE "active";
CREATE INDEX "trial_order" ON "jobs_trial" ("project_id", "id");
CREATE INDEX "notifications_channel_project_id_24d84193" ON "notifications_channel" ("project_id");
CREATE INDEX "notifications_notification_due_at_46221104" ON "notifications_notification" ("due_at");
CREATE INDEX "notifications_notification_channel_id_af52112c" ON "notifications_notification" ("channel_id");
CREATE INDEX "notifications_toldregression_case_id_986cffbb" ON "notifications_toldregression" ("case_id");
CREATE INDEX "unmerged_runs" ON "results_run" ("created_at") WHERE NOT "trusted";
CREATE INDEX "django_session_expire_date_a5c62663" ON "django_session" ("expire_date");
CREATE UNIQUE INDEX "socialaccount_socialtoken_app_id_account_id_fca4e0ac_uniq" ON "socialaccount_socialtoken" ("app_id", "account_id");
CREATE INDEX "socialaccount_socialtoken_account_id_951f210e" ON "socialaccount_socialtoken" ("account_id");
CREATE INDEX "socialaccount_socialtoken_app_id_636a42d7" ON "socialaccount_socialtoken" ("app_id");
CREATE UNIQUE INDEX "socialaccount_socialaccount_provider_uid_fc810c6e_uniq" ON "socialaccount_socialaccount" ("provider", "uid");
CREATE INDEX "socialaccount_socialaccount_user_id_8146e70c" ON "socialaccount_socialaccount" ("user_id");
CREATE INDEX "trends_bisectstep_shift_id_b708e70a" ON "trends_bisectstep" ("shift_id");
CREATE INDEX "trends_shift_search_5bc5b188" ON "trends_shift" ("search");
CREATE INDEX "trends_shift_case_id_ee40742c" ON "trends_shift" ("case_id");
CREATE INDEX "trends_shift_first_bad_id_0daf33b9" ON "trends_shift" ("first_bad_id");
CREATE INDEX "trends_shift_last_good_id_2d13f77f" ON "trends_shift" ("last_good_id");
CREATE INDEX "trends_shift_project_id_51f1c6b9" ON "trends_shift" ("project_id");
CREATE INDEX "trends_shift_seen_at_id_a816dbf6" ON "trends_shift" ("seen_at_id");
CREATE INDEX "trends_shift_unseen_at_id_ec94accb" ON "trends_shift" ("unseen_at_id");
CREATE INDEX "trends_shift_fixed_in_id_54ff8093" ON "trends_shift" ("fixed_in_id");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('django_migrations',54);
INSERT INTO "sqlite_sequence" VALUES('account_emailaddress',0);
INSERT INTO "sqlite_sequence" VALUES('django_content_type',46);
INSERT INTO "sqlite_sequence" VALUES('auth_permission',184);
INSERT INTO "sqlite_sequence" VALUES('auth_group',0);
INSERT INTO "sqlite_sequence" VALUES('auth_user',1);
INSERT INTO "sqlite_sequence" VALUES('projects_commit',3);
INSERT INTO "sqlite_sequence" VALUES('projects_pull',1);
INSERT INTO "sqlite_sequence" VALUES('forges_connection',0);
INSERT INTO "sqlite_sequence" VALUES('forges_post',0);
INSERT INTO "sqlite_sequence" VALUES('projects_auditentry',5);
INSERT INTO "sqlite_sequence" VALUES('results_suite',9);
INSERT INTO "sqlite_sequence" VALUES('results_case',18);
INSERT INTO "sqlite_sequence" VALUES('results_run',17);
INSERT INTO "sqlite_sequence" VALUES('jobs_job',12);
INSERT INTO "sqlite_sequence" VALUES('jobs_presence',1);
INSERT INTO "sqlite_sequence" VALUES('gate_storedfinding',191);
INSERT INTO "sqlite_sequence" VALUES('jobs_trial',3);
INSERT INTO "sqlite_sequence" VALUES('socialaccount_socialapp',0);
INSERT INTO "sqlite_sequence" VALUES('socialaccount_socialtoken',0);
INSERT INTO "sqlite_sequence" VALUES('socialaccount_socialaccount',0);
INSERT INTO "sqlite_sequence" VALUES('trends_bisectstep',0);
INSERT INTO "sqlite_sequence" VALUES('trends_shift',1);
INSERT INTO "sqlite_sequence" VALUES('projects_project',1);
INSERT INTO "sqlite_sequence" VALUES('projects_token',1);
INSERT INTO "sqlite_sequence" VALUES('notifications_channel',1);
INSERT INTO "sqlite_sequence" VALUES('jobs_runner',1);
INSERT INTO "sqlite_sequence" VALUES('forges_delivery',2);
INSERT INTO "sqlite_sequence" VALUES('results_artifact',9);
INSERT INTO "sqlite_sequence" VALUES('results_machine',1);
INSERT INTO "sqlite_sequence" VALUES('jobs_logchunk',9);
INSERT INTO "sqlite_sequence" VALUES('notifications_notification',2);
INSERT INTO "sqlite_sequence" VALUES('gate_exemption',2);
INSERT INTO "sqlite_sequence" VALUES('jobs_withdrawal',1);
COMMIT;
